// Segmented sums, the operations by key, and softmax.

#include <cmath>

#include "bench/jobs.hpp"
#include "bench/lengths.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

using peers::Job;
using peers::KeyFor;

/// Segments of `steps`, and the sum of each.
struct Cut {
  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> sums;

  Cut(std::size_t n, const Lengths& lengths, std::size_t least)
      : offsets(lengths.offsets(n, least)) {
    sums.resize(offsets.size() - 1);
#pragma omp parallel for schedule(guided)
    for (std::size_t k = 0; k < sums.size(); ++k) {
      for (std::int32_t i = offsets[k]; i < offsets[k + 1]; ++i) sums[k] += step_at(i);
    }
  }

  /// Each segment's elements have a key of their own.
  template <class Key>
  DeviceVec<Key> keys() const {
    auto all = DeviceVec<Key>::uninitialized(offsets.back(), Device::cpu());
#pragma omp parallel for schedule(guided)
    for (std::size_t k = 0; k < sums.size(); ++k)
      std::fill(all.data() + offsets[k], all.data() + offsets[k + 1], shuffled<Key>(k));
    return all;
  }

  template <class T>
  std::string verify(const DeviceVec<T>& found) const {
    return describe_wrong(count_wrong(found.subview(0, sums.size()),
                                      [&](std::size_t k, T sum) { return sum == T(sums[k]); }));
  }
};

template <class T>
void bench_segmented_sum(Session& session, std::size_t n, const Lengths& lengths) {
  if (!session.settings.wants("segmented_sum", type_name<T>())) return;
  const Cut cut(n, lengths, 0);
  const std::size_t count = cut.sums.size();
  const auto values = steps<T>(n, session.device());
  const auto offsets = DeviceVec<std::int32_t>::from_host(cut.offsets, session.device());
  DeviceVec<T> sums(count, session.device());
  compare_job(
      session,
      job_record<T>("segments", "segmented_sum", lengths.name(), n,
                    sizeof(T) * (n + count) + 4 * count),
      {Job::segmented_sum, type_of<T>, n, count, offsets.data(), values.data(), sums.data()},
      {[&] { sums.fill(0.5); }, [&] { return cut.verify(sums); }},
      [&] { segmented_sum(session.queue(), values, offsets, sums); });
}

template <class T>
class ByKey {
  using Key = KeyFor<T>;

 public:
  ByKey(Session& session, std::size_t n, const Lengths& lengths)
      : session_(session),
        n_(n),
        input_(lengths.name()),
        cut_(n, lengths, 1),
        host_keys_(cut_.keys<Key>()),
        keys_(host_keys_, session.device()),
        distinct_(n, session.device()),
        values_(steps<T>(n, session.device())),
        sums_(n, session.device()),
        count_(session.device()) {}

  void sum() {
    compare<T>(
        "sum_by_key", Job::sum_by_key, 2 * (n_ + runs()),
        [&] { return verify_keys() + cut_.verify(sums_); },
        [&] { sum_by_key(session_.queue(), keys_, values_, distinct_, sums_, count_); });
  }
  void scan() {
    compare<T>(
        "scan_by_key", Job::scan_by_key, 3 * n_, [&] { return verify_scan(); },
        [&] { scan_by_key(session_.queue(), keys_, values_, sums_); });
  }
  void keep_unique() {
    compare<Key>(
        "unique", Job::unique, n_ + runs(), [&] { return verify_keys(); },
        [&] { unique(session_.queue(), keys_, distinct_, count_); });
  }

 private:
  std::size_t runs() const { return cut_.sums.size(); }

  template <class Named>
  void compare(const char* row, Job job, std::size_t elements_moved,
               const std::function<std::string()>& verify, const Work& work) {
    const Work reset = [&] { distinct_.fill(-1), sums_.fill(0.5), count_.fill(-1); };
    compare_job(session_,
                job_record<Named>("segments", row, input_, n_, sizeof(T) * elements_moved),
                {job, type_of<T>, n_, runs(), keys_.data(), values_.data(), sums_.data(),
                 distinct_.data(), count_.data()},
                {reset, verify}, work);
  }

  std::string verify_keys() const {
    if (count_.to_host() != std::int64_t(runs())) return "the count is wrong";
    return describe_wrong(count_wrong(distinct_.subview(0, runs()), [&](std::size_t k, Key key) {
      return key == shuffled<Key>(k);
    }));
  }

  std::string verify_scan() const {
    const DeviceVec<T> host = on_host(sums_);
    const T* found = host.data();
    const Key* keys = host_keys_.data();
    std::size_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (std::size_t i = 0; i < n_; ++i) {
      const T before = i > 0 && keys[i] == keys[i - 1] ? found[i - 1] : 0;
      wrong += found[i] != before + static_cast<T>(step_at(i)) ? 1 : 0;
    }
    return describe_wrong(wrong);
  }

  Session& session_;
  std::size_t n_;
  std::string input_;
  Cut cut_;
  DeviceVec<Key> host_keys_, keys_, distinct_;
  DeviceVec<T> values_, sums_;
  DeviceScalar<std::int64_t> count_;
};

template <class T>
void bench_sum_by_key(Session& session, std::size_t n, const Lengths& lengths) {
  if (session.settings.wants("sum_by_key", type_name<T>())) ByKey<T>(session, n, lengths).sum();
}
template <class T>
void bench_scan_by_key(Session& session, std::size_t n, const Lengths& lengths) {
  if (session.settings.wants("scan_by_key", type_name<T>())) ByKey<T>(session, n, lengths).scan();
}
template <class T>
void bench_unique(Session& session, std::size_t n, const Lengths& lengths) {
  if (session.settings.wants("unique", type_name<KeyFor<T>>()))
    ByKey<T>(session, n, lengths).keep_unique();
}

/// Of `steps`, whose exponentials are three numbers. Each segment has the mean length.
template <class T>
void bench_softmax(Session& session, std::size_t most, const Lengths& lengths) {
  const std::size_t width = lengths.mean;
  const std::size_t n = most / width * width;
  if (n == 0 || !session.settings.wants("softmax", type_name<T>())) return;
  const double powers[] = {std::exp(-1.0), 1, std::exp(1.0)};
  const auto sums = tabulate<double>(n / width, Device::cpu(), [&](std::size_t k) {
    double sum = 0;
    for (std::size_t i = k * width; i < (k + 1) * width; ++i) sum += powers[step_at(i) + 1];
    return sum;
  });
  const auto values = steps<T>(n, session.device());
  DeviceVec<T> shares(n, session.device());
  const auto verify = [&] {
    return describe_wrong(count_wrong(shares, [&](std::size_t i, T share) {
      return std::abs(share * sums.data()[i / width] / powers[step_at(i) + 1] - 1) < 1e-2;
    }));
  };
  compare_job(session,
              job_record<T>("segments", "softmax", formatted("synthetic, width {}", width), n,
                            2 * sizeof(T) * n),
              {Job::softmax, type_of<T>, n, width, nullptr, values.data(), shares.data()},
              {[&] { shares.fill(0); }, verify},
              [&] { softmax(session.queue(), values, std::int64_t(width), shares); });
}

}  // namespace

void draw_segments(Session& session, Draw& draw) {
  const auto bench = draw.one_of<decltype(&bench_segmented_sum<float>)>(
      {bench_segmented_sum<float>, bench_segmented_sum<double>, bench_sum_by_key<float>,
       bench_sum_by_key<double>, bench_scan_by_key<float>, bench_scan_by_key<double>,
       bench_unique<float>, bench_unique<double>, bench_softmax<float>, bench_softmax<double>});
  const std::size_t n = draw.size();
  bench(session, n, Lengths::drawn(draw, n));
}

void bench_segments(Session& session) {
  each_size(session, "segments", [&](std::size_t n) {
    for (const std::size_t mean : {4, 32, 1000, 1 << 24})
      bench_segmented_sum<float>(session, n, {Lengths::uniform, mean});
    bench_segmented_sum<float>(session, n, {Lengths::power_law, 6});
    for (const std::size_t mean : {4, 1000}) {
      for (const auto bench :
           {bench_sum_by_key<float>, bench_scan_by_key<float>, bench_unique<float>})
        bench(session, n, {Lengths::uniform, mean});
    }
    for (const std::size_t width : {16, 100, 128, 1024, 32'768})
      bench_softmax<float>(session, n, {Lengths::equal, width});
  });
  bench_rows(session, "segments", false);
}

}  // namespace kiln::bench
