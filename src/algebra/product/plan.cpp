#include "algebra/product/plan.hpp"

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

void check_factors(const Pattern& a, const Pattern& b) {
  if (a.cols != b.rows)
    fail("cannot multiply a matrix of ", a.rows, " by ", a.cols, " and one of ", b.rows, " by ",
         b.cols);
  if (b.offsets.device() != a.offsets.device())
    fail("cannot multiply matrices on ", a.offsets.device(), " and ", b.offsets.device(),
         "; put them on one device");
}

template <class T>
void refill(const ProductTiers& tiers, const DeviceCsr<T>& a, const DeviceCsr<T>& b,
            DeviceCsr<T>& result) {
  if (result.nnz() == 0) return;
  if (a.device() == Device::cpu()) return refill_on_cpu(a, b, result);
  auto* offsets = const_cast<abi::i64*>(result.pattern()->offsets.data());
  fill_on_gpu<T>(tiers, a, b, {offsets, nullptr, result.values().data(), false});
}

}  // namespace

template <class T>
std::optional<DeviceCsr<T>> product_within(std::size_t most, const DeviceCsr<T>& a,
                                           const DeviceCsr<T>& b, KnownProduct* known) {
  check_factors(*a.pattern(), *b.pattern());
  const bool on_cpu = a.device() == Device::cpu();
  if (on_cpu && b.nnz() > 0) {
    if (std::optional<DeviceCsr<T>> result = product_in_one_pass(most, a, b)) {
      if (known != nullptr) *known = {result->pattern(), {}};
      return result;
    }
  }
  DeviceVec<abi::i64> offsets = new_counts(a.rows(), a.device());
  ProductTiers tiers;
  if (a.nnz() == 0 || b.nnz() == 0) offsets.fill(0);
  else if (on_cpu) count_on_cpu(*a.pattern(), *b.pattern(), offsets.data());
  else tiers = count_on_gpu(*a.pattern(), *b.pattern(), offsets.data());
  const std::size_t entries = counts_to_offsets(offsets);
  if (entries > most) return {};
  DeviceCsr<T> result =
      filled<T>(std::move(offsets), b.cols(), entries, [&](skeleton::NewRows<T> to) {
        if (entries == 0) return;
        if (on_cpu) fill_on_cpu(a, b, to);
        else fill_on_gpu(tiers, a, b, to);
      });
  if (known != nullptr) *known = {result.pattern(), tiers};
  return result;
}

DeviceCsr<double> product_again(const KnownProduct& known, const DeviceCsr<double>& a,
                                const DeviceCsr<double>& b) {
  DeviceCsr<double> result(
      known.pattern, DeviceVec<double>::uninitialized(known.pattern->columns.size(), a.device()));
  if (known.runs.width > 1 && a.device() != Device::cpu()) refill_by_runs(a, b, known.runs, result);
  else refill(known.tiers, a, b, result);
  return result;
}

std::optional<DeviceCsr<double>> product_of_runs(std::size_t most, const DeviceCsr<double>& a,
                                                 const DeviceCsr<double>& b, Runs runs,
                                                 KnownProduct& known) {
  if (runs.width == 1) return product_within(most, a, b, &known);
  known = {pattern_by_runs(most, *a.pattern(), *b.pattern(), runs), {}, runs};
  if (!known.pattern) return {};
  return product_again(known, a, b);
}

template std::optional<DeviceCsr<float>> product_within(std::size_t, const DeviceCsr<float>&,
                                                        const DeviceCsr<float>&, KnownProduct*);
template std::optional<DeviceCsr<double>> product_within(std::size_t, const DeviceCsr<double>&,
                                                         const DeviceCsr<double>&, KnownProduct*);

}  // namespace kiln::detail

namespace kiln {

using namespace detail;

template <class T>
DeviceCsr<T> operator*(const DeviceCsr<T>& a, const DeviceCsr<T>& b) {
  return product_within(SIZE_MAX, a, b).value();
}

template <class T>
SparseProduct<T>::SparseProduct(const DeviceCsr<T>& a, const DeviceCsr<T>& b)
    : a_(a.pattern()),
      b_(b.pattern()),
      known_(std::make_shared<KnownProduct>()),
      result_(product_within(SIZE_MAX, a, b, known_.get()).value()) {}

template <class T>
void SparseProduct<T>::update(const DeviceCsr<T>& a, const DeviceCsr<T>& b) {
  check_same_pattern("SparseProduct::update", "a", alive(a_.get(), "SparseProduct"), *a.pattern());
  check_same_pattern("SparseProduct::update", "b", *b_, *b.pattern());
  if (&a == &result_ || &b == &result_)
    fail("SparseProduct::update: an operand is the result itself; pass a copy");
  refill(known_->tiers, a, b, result_);
}

template DeviceCsr<float> operator*(const DeviceCsr<float>&, const DeviceCsr<float>&);
template DeviceCsr<double> operator*(const DeviceCsr<double>&, const DeviceCsr<double>&);
template class SparseProduct<float>;
template class SparseProduct<double>;

}  // namespace kiln
