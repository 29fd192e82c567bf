// A matrix across ranks, laid out for products. A rank multiplies its own columns while the ghosts
// travel, and then adds the product of its border. A process by itself has no border.
#pragma once

#include "families/spmv/host/operand.hpp"
#include "ranks/border.hpp"
#include "ranks/halo.hpp"

namespace kiln::detail {

/// One part of a rank's rows.
template <class T>
class KILN_API MatrixPart {
 public:
  /// It borrows the matrix.
  explicit MatrixPart(const Argument& matrix);
  explicit MatrixPart(SparseMatrix<T> matrix);
  /// With fewer entries than `least_laid_out`, it keeps the arrays as they are.
  MatrixPart(DeviceCsr<T> csr, std::size_t least_laid_out);

  const Argument& argument() const { return argument_; }
  const MatrixOperand& operand() const { return operand_of(argument_); }
  /// Whether a borrowed matrix has been replaced or destroyed.
  bool is_gone() const { return life_.expired(); }
  /// Only for one that it owns.
  SparseMatrix<T>& matrix() { return owned_.value(); }
  Entries entries() const;

 private:
  std::shared_ptr<const Pattern> plain_pattern_;  ///< Of arrays that were kept as they are.
  View<const T> plain_values_;
  std::optional<SparseMatrix<T>> owned_;
  Argument argument_;
  std::weak_ptr<const void> life_;
};

template <class T>
class KILN_API SplitMatrix {
 public:
  struct Outside {
    DeviceVec<std::int64_t> rows;  ///< As in a `Border`.
    MatrixPart<T> border;
    DeviceVec<T> part;  ///< Of a result, for each of `rows`.
    std::unique_ptr<Halo> halo;
  };

  /// It borrows a matrix that this process has to itself.
  explicit SplitMatrix(const Argument& whole);
  /// Collective, as is all that follows but for the accessors.
  SplitMatrix(Split rows, SharedWindow cols, SparseMatrix<T> own,
              DeviceVec<std::int64_t> border_rows, SparseMatrix<T> border);
  /// A times `scale`. See `MatrixPart` for the threshold.
  static SplitMatrix of(const SplitCsr& a, double scale = 1, std::size_t least_laid_out = SIZE_MAX);

  Ranks& ranks() const { return cols_->ranks(); }
  Device device() const { return cols_->device(); }
  const Split& rows() const { return rows_; }
  const Window& cols() const { return *cols_; }
  std::size_t total_entries() const { return total_entries_; }
  MatrixPart<T>& own() { return own_; }
  /// Null for a rank that is alone.
  Outside* outside() { return outside_ ? &*outside_ : nullptr; }
  const Halo* halo() const { return outside_ ? outside_->halo.get() : nullptr; }

  /// Calls `own_part`, which queues the work on the rank's own columns, while the ghosts of x
  /// travel. Gives those.
  template <class OwnWork>
  View<const T> exchange(Queue& queue, View<const T> x, OwnWork own_part) {
    if (!outside_) return own_part(), View<const T>();
    const void* ghosts = outside_->halo->exchange(queue, x.data(), std::ref(own_part));
    return {static_cast<const T*>(ghosts), cols_->ghosts().size(), device()};
  }
  /// Into `Outside::part`.
  void multiply_border(Queue& queue, View<const T> ghosts);
  /// y += factor * weights * `Outside::part`.
  void add_border_part(Queue& queue, View<T> y, T factor = 1, const T* weights = nullptr);

  /// Completes any y that is linear in A x: `own_part` computes it as if A had no border.
  template <class OwnWork>
  void with_border(Queue& queue, View<const T> x, View<T> y, OwnWork own_part, T factor = 1,
                   const T* weights = nullptr) {
    const View<const T> ghosts = exchange(queue, x, own_part);
    if (ghosts.empty()) return;
    multiply_border(queue, ghosts);
    add_border_part(queue, y, factor, weights);
  }
  /// y = A x, and y += A x.
  void multiply(Queue& queue, View<const T> x, View<T> y);
  void add_product(Queue& queue, View<const T> x, View<T> y);

  /// With one window for the rows and columns, if they are split alike.
  SplitCsr entries() const;
  /// From the matrix that it was made `of`, with other values.
  void replace_values(const SplitCsr& a, double scale);
  /// The values of both parts, of which those at the rising positions `of_border` are the border's.
  void replace_values(View<const T> values, View<const std::int64_t> of_border);

 private:
  SplitMatrix(Split rows, SharedWindow cols, MatrixPart<T> own);
  void attach(DeviceVec<std::int64_t> border_rows, MatrixPart<T> border);

  Split rows_;
  SharedWindow cols_;
  MatrixPart<T> own_;
  std::optional<Outside> outside_;
  std::size_t total_entries_;
};

template <class T>
using SharedMatrix = std::shared_ptr<SplitMatrix<T>>;

template <class T>
SharedMatrix<T> borrowed_alone(const Argument& matrix) {
  return std::make_shared<SplitMatrix<T>>(matrix);
}

extern template class MatrixPart<float>;
extern template class MatrixPart<double>;
extern template class SplitMatrix<float>;
extern template class SplitMatrix<double>;

}  // namespace kiln::detail
