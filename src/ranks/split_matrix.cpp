#include "ranks/split_matrix.hpp"

#include "families/spmv/host/choice.hpp"
#include "ranks/collectives.hpp"
#include "ranks/matrix_steps.hpp"

namespace kiln::detail {

using abi::i64;

/// A layout is chosen for the few dozen products of a solve.
constexpr std::size_t products_of_a_solve = 10;

template <class T>
MatrixPart<T>::MatrixPart(const Argument& matrix) : argument_(matrix), life_(operand().life) {}

template <class T>
MatrixPart<T>::MatrixPart(SparseMatrix<T> matrix)
    : owned_(std::move(matrix)), argument_(*owned_), life_(operand().life) {}

template <class T>
MatrixPart<T>::MatrixPart(DeviceCsr<T> csr, std::size_t least_laid_out)
    : plain_pattern_(csr.nnz() < least_laid_out ? csr.pattern() : nullptr),
      plain_values_(csr.values()),
      owned_(layout_of<T>(std::move(csr), plain_pattern_ ? 0 : products_of_a_solve)),
      argument_(*owned_),
      life_(operand().life) {}

template <class T>
Entries MatrixPart<T>::entries() const {
  if (plain_pattern_) return {plain_pattern_, converted<double>(plain_values_)};
  return converted<double>(csr_of<T>(argument_));
}

template <class T>
SplitMatrix<T>::SplitMatrix(Split rows, SharedWindow cols, MatrixPart<T> own)
    : rows_(std::move(rows)),
      cols_(std::move(cols)),
      own_(std::move(own)),
      total_entries_(own_.operand().entries) {}

template <class T>
SplitMatrix<T>::SplitMatrix(const Argument& whole)
    : SplitMatrix(Split::alone(operand_of(whole).rows),
                  Window::of(Split::alone(operand_of(whole).cols), Access::raw(whole).range.device),
                  MatrixPart<T>(whole)) {}

template <class T>
SplitMatrix<T>::SplitMatrix(Split rows, SharedWindow cols, SparseMatrix<T> own,
                            DeviceVec<i64> border_rows, SparseMatrix<T> border)
    : SplitMatrix(std::move(rows), std::move(cols), MatrixPart<T>(std::move(own))) {
  if (!ranks().is_alone()) attach(std::move(border_rows), MatrixPart<T>(std::move(border)));
}

template <class T>
SplitMatrix<T> SplitMatrix<T>::of(const SplitCsr& a, double scale, std::size_t least_laid_out) {
  if (a.ranks().is_alone()) {
    DeviceCsr<T> whole(a.local.pattern(), converted<T>(a.local.values(), scale));
    return {a.rows->split(), a.cols, MatrixPart<T>(std::move(whole), least_laid_out)};
  }
  auto [own, border] = parted<T>(a, scale);
  SplitMatrix matrix(a.rows->split(), a.cols, MatrixPart<T>(std::move(own), least_laid_out));
  matrix.attach(std::move(border.rows), MatrixPart<T>(std::move(border.entries), least_laid_out));
  return matrix;
}

template <class T>
void SplitMatrix<T>::attach(DeviceVec<i64> border_rows, MatrixPart<T> border) {
  total_entries_ = folded<Fold::sum>(ranks(), total_entries_ + border.operand().entries);
  auto part = DeviceVec<T>::uninitialized(border_rows.size(), device());
  outside_.emplace(Outside{std::move(border_rows), std::move(border), std::move(part),
                           std::make_unique<Halo>(*cols_, type_of<T>)});
}

template <class T>
void SplitMatrix<T>::multiply_border(Queue& queue, View<const T> ghosts) {
  multiply_vector(&queue, outside()->border.argument(), ghosts, outside()->part.view());
}

template <class T>
void SplitMatrix<T>::add_border_part(Queue& queue, View<T> y, T factor, const T* weights) {
  const Outside& border = *outside();
  run_step(queue_on(&queue, device(), "spmv"), border.rows.size(),
           skeleton::AddBorderPart<T>{border.part.data(), border.rows.data(), factor, weights,
                                      y.data()});
}

template <class T>
void SplitMatrix<T>::multiply(Queue& queue, View<const T> x, View<T> y) {
  with_border(queue, x, y, [&] { multiply_vector(&queue, own_.argument(), x, y); });
}

template <class T>
void SplitMatrix<T>::add_product(Queue& queue, View<const T> x, View<T> y) {
  with_border(queue, x, y, [&] { detail::add_product(&queue, own_.argument(), x, y); });
}

template <class T>
SplitCsr SplitMatrix<T>::entries() const {
  SharedWindow rows = rows_ == cols_->split() ? cols_ : Window::of(rows_, device());
  Entries own = own_.entries();
  if (!outside_) return {std::move(own), std::move(rows), cols_};
  return joined({own}, {outside_->rows, outside_->border.entries()}, std::move(rows), cols_);
}

template <class T>
void SplitMatrix<T>::replace_values(const SplitCsr& a, double scale) {
  if (!outside_) return own_.matrix().replace_values(converted<T>(a.local.values(), scale));
  const auto [own, border] = parted<T>(a, scale);
  own_.matrix().replace_values(own.values());
  outside_->border.matrix().replace_values(border.entries.values());
}

template <class T>
void SplitMatrix<T>::replace_values(View<const T> values, View<const i64> of_border) {
  if (!outside_) return own_.matrix().replace_values(values);
  using Step = skeleton::PartValues<T>;
  auto own = DeviceVec<T>::uninitialized(values.size() - of_border.size(), device());
  auto border = DeviceVec<T>::uninitialized(of_border.size(), device());
  for_each_index(device(), blocks_for(values.size(), Step::stretch),
                 Step{values.data(), i64(values.size()), of_border.data(), i64(of_border.size()),
                      own.data(), border.data()},
                 2 * sizeof(T) * Step::stretch);
  own_.matrix().replace_values(own);
  outside_->border.matrix().replace_values(border);
}

template class MatrixPart<float>;
template class MatrixPart<double>;
template class SplitMatrix<float>;
template class SplitMatrix<double>;

}  // namespace kiln::detail
