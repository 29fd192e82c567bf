// Sums and multiples of sparse matrices.
#include "algebra/building.hpp"
#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"

namespace kiln {
namespace {

using namespace detail;

template <class T>
DeviceCsr<T> sum_of(const DeviceCsr<T>& a, const DeviceCsr<T>& b, T alpha, T beta) {
  if (a.rows() != b.rows() || a.cols() != b.cols())
    fail("cannot add a matrix of ", a.rows(), " by ", a.cols(), " and one of ", b.rows(), " by ",
         b.cols());
  if (a.device() != b.device())
    fail("cannot add matrices on ", a.device(), " and ", b.device(), "; put them on one device");
  return build_rows(*a.pattern(), a.cols(),
                    skeleton::AddRows<T>{rows_of(a), rows_of(b), alpha, beta});
}

}  // namespace

template <class T>
DeviceCsr<T> operator+(const DeviceCsr<T>& a, const DeviceCsr<T>& b) {
  return sum_of<T>(a, b, 1, 1);
}

template <class T>
DeviceCsr<T> operator-(const DeviceCsr<T>& a, const DeviceCsr<T>& b) {
  return sum_of<T>(a, b, 1, -1);
}

template <class T>
DeviceCsr<T> operator*(Given<T> factor, const DeviceCsr<T>& a) {
  return {a.pattern(), kiln_internal::multiple(a.values(), factor)};
}

template <class T>
SparseSum<T>::SparseSum(const DeviceCsr<T>& a, const DeviceCsr<T>& b, T alpha, T beta)
    : a_(a.pattern()), b_(b.pattern()), result_(sum_of(a, b, alpha, beta)) {}

template <class T>
void SparseSum<T>::update(const DeviceCsr<T>& a, const DeviceCsr<T>& b, T alpha, T beta) {
  check_same_pattern("SparseSum::update", "a", alive(a_.get(), "SparseSum"), *a.pattern());
  check_same_pattern("SparseSum::update", "b", *b_, *b.pattern());
  const skeleton::NewRows<T> to{const_cast<abi::i64*>(result_.row_offsets().data()), nullptr,
                                result_.values().data(), false};
  for_each_row(*a_, skeleton::AddRows<T>{rows_of(a), rows_of(b), alpha, beta, to});
}

#define KILN_INSTANTIATE(T)                                                  \
  template DeviceCsr<T> operator+(const DeviceCsr<T>&, const DeviceCsr<T>&); \
  template DeviceCsr<T> operator-(const DeviceCsr<T>&, const DeviceCsr<T>&); \
  template DeviceCsr<T> operator*(T, const DeviceCsr<T>&);                   \
  template class SparseSum<T>;
KILN_INSTANTIATE(float)
KILN_INSTANTIATE(double)
#undef KILN_INSTANTIATE

}  // namespace kiln
