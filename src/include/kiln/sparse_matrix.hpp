#pragma once

#include <kiln/argument.hpp>
#include <kiln/csr.hpp>

namespace kiln {

enum class Format : std::uint8_t { automatic, csr, hll };

/// Whatever is left at its default is chosen from the matrix's structure, the same way every time.
struct SparseOptions {
  Format format = Format::automatic;
  int hack_size = 0;        ///< One of -Dhack_sizes. It implies HLL.
  int threads_per_row = 0;  ///< On a GPU: a power of two up to 32 for CSR, or up to 8 for HLL.
  bool balanced = false;    ///< CSR with the work split by entries, not by rows.
  bool tune = false;        ///< Time the candidates instead. The choice may then vary between runs.
  /// Keep what `replace_values` needs where it cannot be rebuilt: the order of triplets or of a
  /// transpose's entries, and room for the values of a matrix that holds only ones.
  bool replaceable = false;
  /// How many products you expect. Few get a quick set-up; many repay one that codes and reorders.
  std::size_t products = ~std::size_t{0};
  /// Store one entry for each place: the sum of its duplicates, in the order given.
  bool merge_duplicates = false;
  /// Leave out the triplets that have a negative row or column.
  bool skip_negative = false;
};

/// How a matrix is stored and multiplied.
struct SparseLayout {
  Format format = Format::csr;
  int hack_size = 0;
  int threads_per_row = 0;  ///< 0 for balanced CSR.
  std::size_t bytes = 0;    ///< Device memory that the matrix owns.
  std::string variant;      ///< As in the names of kernels: "csr_lanes8", "hll32".
  std::string reason;
};

namespace detail {

struct SparseState;

struct RawCsr {
  std::size_t rows, cols;
  Range offsets, columns, values;
  int base;
};

template <class T>
RawCsr raw_of(const CsrMatrix<T>& csr) {
  const auto host = []<class U>(const std::vector<U>& array) {
    return View<const U>(array.data(), array.size(), Device::cpu());
  };
  return {csr.rows, csr.cols, host(csr.row_offsets), host(csr.columns), host(csr.values), 0};
}

template <class T, class Offset, class Index>
RawCsr raw_of(const CsrView<T, Offset, Index>& csr) {
  static_assert(Same<Offset, std::int32_t, std::int64_t> && Same<Index, std::int32_t, std::int64_t>,
                "CSR offsets and columns are std::int32_t or std::int64_t");
  return {csr.rows, csr.cols, csr.row_offsets, csr.columns, csr.values, csr.index_base};
}

class KILN_API SparseCore {
 public:
  enum class Arrays : std::uint8_t { copied, borrowed };
  SparseCore(const RawCsr& csr, Arrays arrays, Device device, const SparseOptions& options);
  SparseCore(std::size_t rows, std::size_t cols, Range row_indices, Range columns, Range values,
             const SparseOptions& options);
  /// It takes the state over.
  explicit SparseCore(SparseState* state) : state_(state) {}
  SparseCore(SparseCore&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  SparseCore& operator=(SparseCore&& other) noexcept;
  ~SparseCore();

  std::size_t rows() const;
  std::size_t cols() const;
  std::size_t nnz() const;
  const SparseLayout& layout() const;
  Range operand() const;
  void replace_values(Queue* queue, Range values);
  enum class Side : std::uint8_t { rows, columns };
  void scale(Queue* queue, Side side, Range factors);
  void diagonal(Queue* queue, Range to) const;
  SparseCore transposed(const SparseOptions& options) const;
  void download(std::int64_t* offsets, std::int32_t* columns, void* values) const;

 private:
  SparseState& state() const;
  SparseState* state_;
};

}  // namespace detail

/// A matrix on a device, laid out for products. Building one checks its arrays and waits for the
/// device.
template <class T>
class SparseMatrix {
  static_assert(std::is_floating_point_v<T> && Element<T>, "a SparseMatrix holds float or double");
  using Arrays = detail::SparseCore::Arrays;
  using Side = detail::SparseCore::Side;

 public:
  using value_type = T;

  explicit SparseMatrix(const CsrMatrix<T>& csr, const SparseOptions& options = {},
                        Device device = default_device())
      : core_(detail::raw_of(csr), Arrays::copied, device, options) {}
  SparseMatrix(const CsrMatrix<T>& csr, Device device) : SparseMatrix(csr, {}, device) {}

  explicit SparseMatrix(detail::SparseCore core) : core_(std::move(core)) {}

  /// Converts on the device that holds the arrays; they are not needed afterwards.
  template <class Offset, class Index>
  explicit SparseMatrix(const CsrView<T, Offset, Index>& csr, const SparseOptions& options = {})
      : core_(detail::raw_of(csr), Arrays::copied, csr.row_offsets.device(), options) {}

  /// Multiplies from the caller's arrays, which must outlive the matrix. Only their values may
  /// change.
  template <class Offset, class Index>
  [[nodiscard]] static SparseMatrix borrow(const CsrView<T, Offset, Index>& csr,
                                           const SparseOptions& options = {}) {
    return SparseMatrix(detail::SparseCore(detail::raw_of(csr), Arrays::borrowed,
                                           csr.row_offsets.device(), options));
  }

  /// From zero-based entries in any order. Duplicates are summed by the product.
  [[nodiscard]] static SparseMatrix from_triplets(std::size_t rows, std::size_t cols,
                                                  View<const std::int32_t> row_indices,
                                                  View<const std::int32_t> columns,
                                                  View<const T> values,
                                                  const SparseOptions& options = {}) {
    return SparseMatrix(detail::SparseCore(rows, cols, row_indices, columns, values, options));
  }

  std::size_t rows() const { return core_.rows(); }
  std::size_t cols() const { return core_.cols(); }
  std::size_t nnz() const { return core_.nnz(); }
  Device device() const { return core_.operand().device; }

  /// What was chosen, and why.
  const SparseLayout& layout() const { return core_.layout(); }

  /// Takes new values in the order in which the matrix was first given, and keeps the structure.
  void replace_values(View<const T> values) { core_.replace_values(nullptr, values); }
  void replace_values(Queue& queue, View<const T> values) { core_.replace_values(&queue, values); }

  /// Multiplies each row, or each column, by its factor.
  void scale_rows(View<const T> factors) { core_.scale(nullptr, Side::rows, factors); }
  void scale_rows(Queue& queue, View<const T> factors) { core_.scale(&queue, Side::rows, factors); }
  void scale_columns(View<const T> factors) { core_.scale(nullptr, Side::columns, factors); }
  void scale_columns(Queue& queue, View<const T> factors) {
    core_.scale(&queue, Side::columns, factors);
  }

  /// As long as the matrix's shorter side. Duplicates are summed, and a missing entry is 0.
  [[nodiscard]] DeviceVec<T> diagonal() const {
    auto result = DeviceVec<T>::uninitialized(rows() < cols() ? rows() : cols(), device());
    core_.diagonal(nullptr, result.view());
    return result;
  }
  void diagonal(Queue& queue, View<T> to) const { core_.diagonal(&queue, to); }

  /// A matrix of its own. Its `replace_values` takes values in this matrix's order.
  [[nodiscard]] SparseMatrix transposed(const SparseOptions& options = {}) const {
    return SparseMatrix(core_.transposed(options));
  }

  [[nodiscard]] CsrMatrix<T> to_host() const {
    CsrMatrix<T> csr{rows(), cols(), std::vector<std::int64_t>(rows() + 1),
                     std::vector<std::int32_t>(nnz()), std::vector<T>(nnz())};
    core_.download(csr.row_offsets.data(), csr.columns.data(), csr.values.data());
    return csr;
  }

  operator Argument() const { return {detail::ArgumentKind::matrix, core_.operand()}; }

 private:
  detail::SparseCore core_;
};

}  // namespace kiln
