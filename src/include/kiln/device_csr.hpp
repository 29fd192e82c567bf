// Sparse matrices for algebra: products, sums and transposes. See docs/algebra.md.
#pragma once

#include <kiln/blocks.hpp>
#include <memory>

namespace kiln {
namespace detail {

/// Where the entries of a matrix lie. It never changes, so matrices share it.
struct Pattern {
  std::size_t rows = 0;
  std::size_t cols = 0;
  DeviceVec<std::int64_t> offsets;
  DeviceVec<std::int32_t> columns;
};

struct KnownProduct;

}  // namespace detail

/// Compressed sparse rows that it owns, on a device. Each row's columns rise, so no place has two
/// entries. To multiply vectors by it, make a `SparseMatrix` from its `view()`.
template <class T>
class KILN_API DeviceCsr {
  static_assert(detail::Same<T, float, double>, "a DeviceCsr holds float or double");

 public:
  using value_type = T;

  /// These sort the columns, and add up duplicates in the order given.
  explicit DeviceCsr(const CsrMatrix<T>& csr, Device device = default_device())
      : DeviceCsr(detail::raw_of(csr), device) {}
  template <class Offset, class Index>
  explicit DeviceCsr(const CsrView<T, Offset, Index>& csr)
      : DeviceCsr(detail::raw_of(csr), csr.row_offsets.device()) {}
  explicit DeviceCsr(const SparseMatrix<T>& matrix);

  DeviceCsr(std::shared_ptr<const detail::Pattern> pattern, DeviceVec<T> values)
      : pattern_(std::move(pattern)), values_(std::move(values)) {}

  std::size_t rows() const { return pattern()->rows; }
  std::size_t cols() const { return pattern()->cols; }
  std::size_t nnz() const { return values_.size(); }
  Device device() const { return row_offsets().device(); }

  View<const std::int64_t> row_offsets() const { return pattern()->offsets; }
  View<const std::int32_t> columns() const { return pattern()->columns; }
  View<const T> values() const { return values_; }
  View<T> values() { return values_; }
  [[nodiscard]] DeviceVec<T> take_values() && { return std::move(values_); }
  CsrView<T, std::int64_t, std::int32_t> view() const {
    return {rows(), cols(), row_offsets(), columns(), values()};
  }
  [[nodiscard]] CsrMatrix<T> to_host() const {
    return {rows(), cols(), row_offsets().to_host(), columns().to_host(), values().to_host()};
  }

  [[nodiscard]] DeviceCsr transposed() const;

  /// Multiplies each row, or each column, by its factor.
  void scale_rows(View<const T> factors);
  void scale_columns(View<const T> factors);

  const std::shared_ptr<const detail::Pattern>& pattern() const;

 private:
  DeviceCsr(const detail::RawCsr& csr, Device device);

  std::shared_ptr<const detail::Pattern> pattern_;
  DeviceVec<T> values_;
};

// In every result, an entry whose terms cancel stays as a stored zero.

template <class T>
[[nodiscard]] KILN_API DeviceCsr<T> operator*(const DeviceCsr<T>& a, const DeviceCsr<T>& b);
template <class T>
[[nodiscard]] KILN_API DeviceCsr<T> operator*(detail::Given<T> factor, const DeviceCsr<T>& a);
template <class T>
[[nodiscard]] KILN_API DeviceCsr<T> operator+(const DeviceCsr<T>& a, const DeviceCsr<T>& b);
template <class T>
[[nodiscard]] KILN_API DeviceCsr<T> operator-(const DeviceCsr<T>& a, const DeviceCsr<T>& b);

/// Pᵀ A P.
template <class T>
[[nodiscard]] DeviceCsr<T> galerkin(const DeviceCsr<T>& a, const DeviceCsr<T>& p) {
  const DeviceCsr<T> ap = a * p;
  return p.transposed() * ap;
}

// Each class below computes its result once. `update` then runs the numeric phase alone, for
// operands whose entries lie where those of the first did. The result keeps its memory.

/// A B.
template <class T>
class KILN_API SparseProduct {
 public:
  SparseProduct(const DeviceCsr<T>& a, const DeviceCsr<T>& b);
  void update(const DeviceCsr<T>& a, const DeviceCsr<T>& b);
  const DeviceCsr<T>& result() const { return result_; }

 private:
  std::shared_ptr<const detail::Pattern> a_, b_;
  std::shared_ptr<detail::KnownProduct> known_;
  DeviceCsr<T> result_;
};

/// alpha A + beta B.
template <class T>
class KILN_API SparseSum {
 public:
  SparseSum(const DeviceCsr<T>& a, const DeviceCsr<T>& b, T alpha = 1, T beta = 1);
  void update(const DeviceCsr<T>& a, const DeviceCsr<T>& b, T alpha = 1, T beta = 1);
  const DeviceCsr<T>& result() const { return result_; }

 private:
  std::shared_ptr<const detail::Pattern> a_, b_;
  DeviceCsr<T> result_;
};

/// Pᵀ A P.
template <class T>
class GalerkinProduct {
 public:
  GalerkinProduct(const DeviceCsr<T>& a, const DeviceCsr<T>& p)
      : right_(a, p), whole_(p.transposed(), right_.result()) {}
  void update(const DeviceCsr<T>& a, const DeviceCsr<T>& p) {
    right_.update(a, p);
    whole_.update(p.transposed(), right_.result());
  }
  const DeviceCsr<T>& result() const { return whole_.result(); }

 private:
  SparseProduct<T> right_, whole_;
};

}  // namespace kiln
