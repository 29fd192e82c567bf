// Segmented sums, the operations by key, and softmax, over the segments' lengths.
#include <fmt/format.h>

#include <cmath>

#include "bench/jobs.hpp"

namespace kiln::bench {
namespace {

using peers::Job;

/// Segments of `steps`, and the sum of each.
struct Cut {
  std::string name;
  std::vector<std::int32_t> offsets{0};
  std::vector<float> sums;

  /// Lengths are uniform from `least` to twice the mean less that; with a mean of 0, Pareto with an
  /// exponent of 1.2.
  Cut(std::size_t n, std::size_t mean, std::size_t least)
      : name(mean > 0 ? fmt::format("synthetic, mean {}", mean) : "synthetic, power law") {
    for (std::size_t end = 0; end < n; offsets.push_back(static_cast<std::int32_t>(end))) {
      const std::size_t k = offsets.size();
      const double length = mean > 0 ? double(least + random_below(k, 2 * (mean - least) + 1))
                                     : std::pow((random_below(k, 1 << 30) + 1) * 0x1p-30, -1 / 1.2);
      end = std::min(n, end + static_cast<std::size_t>(length));
    }
    sums.resize(offsets.size() - 1);
#pragma omp parallel for schedule(guided)
    for (std::size_t k = 0; k < sums.size(); ++k) {
      int sum = 0;
      for (std::int32_t i = offsets[k]; i < offsets[k + 1]; ++i) sum += step_at(i);
      sums[k] = static_cast<float>(sum);
    }
  }

  /// Each segment's elements have its number.
  DeviceVec<std::int32_t> keys() const {
    auto all = DeviceVec<std::int32_t>::uninitialized(offsets.back(), Device::cpu());
#pragma omp parallel for schedule(guided)
    for (std::size_t k = 0; k < sums.size(); ++k)
      std::fill(all.data() + offsets[k], all.data() + offsets[k + 1], k);
    return all;
  }

  Record record(const char* kernel, std::size_t bytes) const {
    return {.family = "segments",
            .kernel = kernel,
            .type = "f32",
            .input = name,
            .n = std::size_t(offsets.back()),
            .bytes = static_cast<double>(bytes)};
  }

  std::string verify(const DeviceVec<float>& found) const {
    return describe_wrong(count_wrong(
        found, [&](std::size_t k, float sum) { return k >= sums.size() || sum == sums[k]; }));
  }
};

void bench_segmented_sum(Session& session, const Cut& cut, const DeviceVec<float>& values) {
  const auto offsets = DeviceVec<std::int32_t>::from_host(cut.offsets, session.device());
  DeviceVec<float> sums(cut.sums.size(), session.device());
  compare_job(
      session, cut.record("segmented_sum_f32", 4 * (values.size() + offsets.size() + sums.size())),
      Rival::copy,
      {Job::segmented_sum, values.size(), sums.size(), offsets.data(), values.data(), sums.data()},
      {[&] { sums.fill(0.5F); }, [&] { return cut.verify(sums); }},
      [&] { segmented_sum(session.queue(), values, offsets, sums); });
}

void bench_by_key(Session& session, const Cut& cut, const DeviceVec<float>& values) {
  Queue& queue = session.queue();
  const std::size_t n = values.size();
  const std::size_t runs = cut.sums.size();
  const DeviceVec<std::int32_t> numbers = cut.keys();
  const DeviceVec<std::int32_t> keys(numbers, session.device());
  DeviceVec<std::int32_t> distinct(n, session.device());
  DeviceVec<float> sums(n, session.device());
  DeviceScalar<std::int64_t> count(session.device());
  const auto compare = [&](const char* row, const char* kernel, Job job, std::size_t bytes,
                           const auto& verify, const Work& work) {
    if (!session.settings.selects(kernel, row)) return;
    const Work reset = [&] { distinct.fill(-1), sums.fill(0.5F), count.fill(-1); };
    compare_job(
        session, cut.record(kernel, bytes), Rival::libraries,
        {job, n, runs, keys.data(), values.data(), sums.data(), distinct.data(), count.data()},
        {reset, verify}, work);
  };
  const auto verify_keys = [&]() -> std::string {
    if (count.to_host() != std::int64_t(runs)) return "the count is wrong";
    return describe_wrong(count_wrong(distinct, [&](std::size_t k, std::int32_t key) {
      return k >= runs || key == std::int32_t(k);
    }));
  };
  const auto verify_scan = [&] {
    const DeviceVec<float> found = on_host(sums);
    return describe_wrong(count_wrong(found, [&](std::size_t i, float sum) {
      const bool goes_on = i > 0 && numbers.data()[i] == numbers.data()[i - 1];
      return sum == (goes_on ? found.data()[i - 1] : 0) + static_cast<float>(step_at(i));
    }));
  };
  compare(
      "sum_by_key", "sum_by_key_f32", Job::sum_by_key, 8 * (n + runs),
      [&] { return verify_keys() + cut.verify(sums); },
      [&] { sum_by_key(queue, keys, values, distinct, sums, count); });
  compare("scan_by_key", "scan_by_key_f32", Job::scan_by_key, 12 * n, verify_scan,
          [&] { scan_by_key(queue, keys, values, sums); });
  compare("unique", "unique_i32", Job::unique, 4 * (n + runs), verify_keys,
          [&] { unique(queue, keys, distinct, count); });
}

/// Of `steps`, whose exponentials are three numbers.
void bench_softmax(Session& session, const DeviceVec<float>& values, std::size_t width) {
  const std::size_t n = values.size() / width * width;
  if (n == 0) return;
  const double powers[] = {std::exp(-1.0), 1, std::exp(1.0)};
  const auto sums = tabulate<double>(n / width, Device::cpu(), [&](std::size_t k) {
    double sum = 0;
    for (std::size_t i = k * width; i < (k + 1) * width; ++i) sum += powers[step_at(i) + 1];
    return sum;
  });
  DeviceVec<float> shares(n, session.device());
  const auto verify = [&] {
    return describe_wrong(count_wrong(shares, [&](std::size_t i, float share) {
      return std::abs(share * sums.data()[i / width] / powers[step_at(i) + 1] - 1) < 1e-3;
    }));
  };
  compare_job(session,
              {.family = "segments",
               .kernel = "softmax_f32",
               .type = "f32",
               .input = fmt::format("synthetic, width {}", width),
               .n = n,
               .bytes = 8.0 * static_cast<double>(n)},
              Rival::copy, {Job::softmax, n, width, nullptr, values.data(), shares.data()},
              {[&] { shares.fill(0); }, verify},
              [&] { softmax(session.queue(), values.subview(0, n), std::int64_t(width), shares); });
}

}  // namespace

void bench_segments(Session& session) {
  const Settings& settings = session.settings;
  for (const std::size_t n : job_sizes(session)) {
    session.attempt("segments", [&] {
      if (n >> 31 != 0)
        throw std::runtime_error("these cases have 32-bit offsets, and so under 2^31 elements");
      const auto values = steps(n, session.device());
      for (const std::size_t mean : {4, 32, 1000, 1 << 24, 0}) {
        if (settings.selects("segmented_sum_f32", "segmented_sum"))
          bench_segmented_sum(session, Cut(n, mean, 0), values);
      }
      for (const std::size_t mean : {4, 1000}) bench_by_key(session, Cut(n, mean, 1), values);
      for (const std::size_t width : {16, 100, 128, 1024, 32'768}) {
        if (settings.selects("softmax_f32", "softmax")) bench_softmax(session, values, width);
      }
    });
  }
  bench_rows(session, "segments", false);
}

}  // namespace kiln::bench
