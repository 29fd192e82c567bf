#include "solvers/preconditioners/factors.hpp"

#include <cmath>

#include "families/spmv/host/choice.hpp"
#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "solvers/preconditioners/steps.hpp"
#include "solvers/words.hpp"

namespace kiln::detail {
namespace {

/// The sum of the bits of a product with a random vector. A change of the values that it misses is
/// lost in rounding.
template <class T>
std::uint64_t fingerprint_of(const Argument& matrix, std::size_t size, Device device) {
  DeviceVec<T> product(size, 1, device);
  const DeviceVec<T> random = kiln_internal::random_multiples(product, 1);
  multiply_vector(nullptr, matrix, random.view(), product.view());
  using Word = skeleton::Bits<T>;
  return kiln_internal::wrapped_sum(
      View<const Word>(reinterpret_cast<const Word*>(product.data()), size, device));
}

std::size_t side_of(const Argument& matrix) {
  const MatrixOperand& operand = operand_of(matrix);
  if (operand.rows != operand.cols)
    fail("a preconditioner needs a square matrix, not one of ", operand.rows, " by ", operand.cols);
  return operand.rows;
}

}  // namespace

template <class T>
MatrixPreconditioner<T>::MatrixPreconditioner(const Argument& matrix)
    : Operator<T>(side_of(matrix), Access::raw(matrix).range.device),
      matrix_(matrix),
      life_(operand_of(matrix).life),
      fingerprint_(fingerprint_of<T>(matrix, this->size(), this->device())) {}

template <class T>
MatrixPreconditioner<T>::MatrixPreconditioner(MatrixPreconditioner&& other) noexcept = default;

template <class T>
MatrixPreconditioner<T>& MatrixPreconditioner<T>::operator=(MatrixPreconditioner&& other) noexcept {
  Operator<T>::operator=(other);
  matrix_ = other.matrix_;
  life_ = other.life_;
  fingerprint_ = other.fingerprint_;
  set_factors(std::move(other.factors_));
  return *this;
}

template <class T>
MatrixPreconditioner<T>::~MatrixPreconditioner() = default;

template <class T>
void MatrixPreconditioner<T>::apply(Queue& queue, View<const T> r, View<T> z) {
  check_vectors(this->size(), this->device(), r, z, {"apply", "preconditioner", "r", "z"});
  matrix();  // The factors may borrow it.
  if (!r.empty()) factors().apply(queue, r, z);
}

template <class T>
void MatrixPreconditioner<T>::update() {
  const std::uint64_t now = fingerprint_of<T>(matrix(), this->size(), this->device());
  if (now == fingerprint_) return;
  ++revision_;
  if (auto successor = factors().refresh(entries_of<T>(matrix_))) set_factors(std::move(successor));
  fingerprint_ = now;
}

template <class T>
Factors<T>& MatrixPreconditioner<T>::factors() const {
  return alive(factors_.get(), "preconditioner");
}

template <class T>
void MatrixPreconditioner<T>::set_factors(std::unique_ptr<Factors<T>> factors) {
  factors_ = std::move(factors);
  ++revision_;
}

template <class T>
const Argument& MatrixPreconditioner<T>::matrix() const {
  if (life_.expired())
    fail("this preconditioner's matrix has been replaced or destroyed; make a new preconditioner");
  return matrix_;
}

template class MatrixPreconditioner<float>;
template class MatrixPreconditioner<double>;

/// Rows of fixed unknowns may differ from their node's, so three places in four decide.
int node_size_of(const Pattern& a) {
  using skeleton::SampleNodes;
  constexpr int places = 64;
  if (a.rows == 0) return 1;
  auto fitting = DeviceVec<abi::u32>::uninitialized(places, a.offsets.device());
  for_each_index(fitting.device(), places,
                 SampleNodes{rows_of(a), abi::i64(a.rows), fitting.data()});
  const std::vector<abi::u32> found = fitting.to_host();
  for (int size = SampleNodes::largest; size > 1; --size) {
    const auto fits = [&](abi::u32 sizes) { return (sizes >> size & 1) != 0; };
    if (4 * std::ranges::count_if(found, fits) >= 3 * places) return size;
  }
  return 1;
}

Entries grouping(std::size_t rows, int size, Device device) {
  return filled<double>(DeviceVec<abi::i64>::uninitialized(rows + 1, device),
                        blocks_for(rows, size), rows, [&](skeleton::NewRows<double> to) {
                          for_each_index(device, rows + 1,
                                         skeleton::GroupRows{abi::i64(rows), size, to});
                        });
}

DeviceVec<double> checked_block(const Vectors& vectors, const char* name, std::size_t rows,
                                Device device) {
  const Range& given = vectors.range;
  if (given.size == 0) return {};
  if (rows == 0 || given.size % rows != 0)
    fail("'", name, "' has ", given.size, " elements, which are no whole vectors of ", rows);
  const auto copy_of = [&]<class U>(const U* data) {
    return DeviceVec<U>(View<const U>(data, given.size, given.device), device);
  };
  DeviceVec<double> block =
      given.type == Type::f64
          ? copy_of(static_cast<const double*>(given.data))
          : converted<double, float>(copy_of(static_cast<const float*>(given.data)).view());
  if (!std::isfinite(kiln_internal::largest_magnitude(block)))
    fail("'", name, "' holds a NaN or an infinity");
  return block;
}

}  // namespace kiln::detail
