// The product on the CPU. Each thread has a mark and a sum for every column of the result.
#include <array>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "algebra/product/plan.hpp"
#include "kernels/cpu/pack.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;
using abi::u32;
using skeleton::EntryRange;
using skeleton::SortedPattern;

template <class T>
using Zeros = std::unique_ptr<T[], decltype(&std::free)>;

/// An array for each thread. Only the pages that a thread touches take memory.
template <class T>
Zeros<T> zeros_for(int threads, std::size_t count) {
  Zeros<T> zeros(static_cast<T*>(std::calloc(threads * count, sizeof(T))), &std::free);
  if (!zeros) fail("cannot allocate ", threads * count * sizeof(T), " bytes on cpu: out of memory");
  return zeros;
}

int threads_for_product(const Pattern& a, const Pattern& b) {
  return threads_for(16 * a.columns.size() * (1 + b.columns.size() / b.rows));
}

/// The rows of a thread: about an equal share of A's rows and entries.
EntryRange rows_for(const Pattern& a, i64 thread, int threads) {
  const auto first_row = [&](i64 of) {
    const i64 before = i64(a.rows + a.columns.size()) * of / threads;
    return skeleton::first_where(i64(a.rows),
                                 [&](i64 i) { return i + a.offsets.data()[i] >= before; });
  };
  return {first_row(thread), first_row(thread + 1)};
}

/// Calls `put(rank, key)` for distinct keys. Short lists count their ranks, which takes no branch.
/// There is room for eight more keys.
template <class Put>
void in_rising_order(i32* keys, int count, Put put) {
  constexpr int most_counted = 192;
  if (count > most_counted) {
    std::sort(keys, keys + count);
    for (int k = 0; k < count; ++k) put(k, keys[k]);
    return;
  }
  using Four = skeleton::Vector<i32, 4>;
  for (int first = 0; first < count; first += 8) {
    const Four own[] = {skeleton::load_vector<Four>(keys + first),
                        skeleton::load_vector<Four>(keys + first + 4)};
    Four ranks[2] = {};
    for (int k = 0; k < count; ++k) {
      ranks[0] -= own[0] > keys[k];
      ranks[1] -= own[1] > keys[k];
    }
    const auto rank = std::bit_cast<std::array<i32, 8>>(ranks);
    for (int k = 0; k < std::min(8, count - first); ++k) put(rank[k], keys[first + k]);
  }
}

/// A mark, a place in a list and a sum for every column, for each thread.
template <class T>
struct ColumnArrays {
  ColumnArrays(int threads, std::size_t cols)
      : room(cols + 8),
        marks(zeros_for<u32>(threads, room)),
        found(zeros_for<i32>(threads, room)),
        sums(zeros_for<T>(threads, room)) {}

  std::size_t room;
  Zeros<u32> marks;
  Zeros<i32> found;
  Zeros<T> sums;
};

/// Builds one row of the result after another.
template <class T>
class Accumulator {
 public:
  Accumulator(const DeviceCsr<T>& a, const DeviceCsr<T>& b, const ColumnArrays<T>& arrays,
              i64 thread)
      : left_(rows_of(a)),
        right_(rows_of(b)),
        marks_(&arrays.marks[thread * arrays.room]),
        found_(&arrays.found[thread * arrays.room]),
        sums_(&arrays.sums[thread * arrays.room]) {}

  /// Adds up row i, and gives its length. `write` or `discard` must follow, to clear the sums.
  i64 gather(i64 i) {
    const u32 mark = ++last_mark_;
    i64 length = 0;
    for (auto [e, end] = left_.row(i); e < end; ++e) {
      const T factor = left_.values[e];
      for (auto [t, last] = right_.row(left_.columns[e]); t < last; ++t) {
        const i32 column = right_.columns[t];
        sums_[column] += factor * right_.values[t];
        found_[length] = column;
        length += std::exchange(marks_[column], mark) != mark;
      }
    }
    return length;
  }

  void write(i64 length, i64 first, skeleton::NewRows<T> to) {
    in_rising_order(found_, int(length), [to, first, sums = sums_](int rank, i32 column) {
      to.put(first + rank, column, std::exchange(sums[column], 0));
    });
  }
  void discard(i64 length) {
    for (const i32 column : std::span(found_, length)) sums_[column] = 0;
  }

 private:
  skeleton::SortedRows<T> left_, right_;
  u32* marks_;
  i32* found_;
  T* sums_;
  u32 last_mark_ = 0;
};

}  // namespace

void count_on_cpu(const Pattern& a, const Pattern& b, i64* lengths) {
  const int threads = threads_for_product(a, b);
  const Zeros<i32> all_marks = zeros_for<i32>(threads, b.cols);
  on_each_thread(threads, [&](i64 thread) {
    const SortedPattern left = rows_of(a);
    const SortedPattern right = rows_of(b);
    i32* marks = &all_marks[thread * b.cols];
    const EntryRange rows = rows_for(a, thread, threads);
    for (i64 i = rows.begin; i < rows.end; ++i) {
      const i32 mark = i32(i + 1);
      i64 length = 0;
      for (auto [e, end] = left.row(i); e < end; ++e) {
        for (auto [t, last] = right.row(left.columns[e]); t < last; ++t)
          length += std::exchange(marks[right.columns[t]], mark) != mark;
      }
      lengths[i] = length;
    }
  });
}

template <class T>
void fill_on_cpu(const DeviceCsr<T>& a, const DeviceCsr<T>& b, skeleton::NewRows<T> to) {
  const int threads = threads_for_product(*a.pattern(), *b.pattern());
  const ColumnArrays<T> arrays(threads, b.cols());
  on_each_thread(threads, [&](i64 thread) {
    Accumulator<T> row(a, b, arrays, thread);
    const EntryRange rows = rows_for(*a.pattern(), thread, threads);
    for (i64 i = rows.begin; i < rows.end; ++i) row.write(row.gather(i), to.offsets[i], to);
  });
}

template <class T>
std::optional<DeviceCsr<T>> product_in_one_pass(std::size_t most, const DeviceCsr<T>& a,
                                                const DeviceCsr<T>& b) {
  constexpr i64 sample_size = 256;
  constexpr double margin = 1.2;
  const auto rows = i64(a.rows());
  if (rows < 16 * sample_size || threads_for_product(*a.pattern(), *b.pattern()) > 1) return {};
  const ColumnArrays<T> arrays(1, b.cols());
  Accumulator<T> row(a, b, arrays, 0);
  std::array<i64, sample_size> sample{};
  for (i64 k = 0; k < sample_size; ++k) {
    sample[k] = row.gather(skeleton::scattered_row(k, rows));
    row.discard(sample[k]);
  }
  // A sample in which a few rows have most of the entries says little.
  const i64 sampled = std::reduce(sample.begin(), sample.end());
  const double room = margin * double(sampled) / sample_size * double(rows);
  if (16 * std::ranges::max(sample) > sampled || room > double(most)) return {};

  auto offsets = DeviceVec<i64>::uninitialized(rows + 1, a.device());
  auto columns = DeviceVec<i32>::uninitialized(std::size_t(room), a.device());
  auto values = DeviceVec<T>::uninitialized(std::size_t(room), a.device());
  const skeleton::NewRows<T> to{offsets.data(), columns.data(), values.data(), false};
  i64 entries = to.offsets[0] = 0;
  for (i64 i = 0; i < rows; ++i) {
    const i64 length = row.gather(i);
    if (entries + length > i64(room)) return {};
    row.write(length, entries, to);
    to.offsets[i + 1] = entries += length;
  }
  return DeviceCsr<T>(std::make_shared<Pattern>(Pattern{a.rows(), b.cols(), std::move(offsets),
                                                        Adopt::head(std::move(columns), entries)}),
                      Adopt::head(std::move(values), entries));
}

template <class T>
void refill_on_cpu(const DeviceCsr<T>& a, const DeviceCsr<T>& b, DeviceCsr<T>& result) {
  const int threads = threads_for_product(*a.pattern(), *b.pattern());
  const Zeros<T> all_sums = zeros_for<T>(threads, b.cols());
  on_each_thread(threads, [&](i64 thread) {
    const skeleton::SortedRows<T> left = rows_of(a);
    const skeleton::SortedRows<T> right = rows_of(b);
    const SortedPattern places = rows_of(*result.pattern());
    T* values = result.values().data();
    T* sums = &all_sums[thread * b.cols()];
    const EntryRange rows = rows_for(*a.pattern(), thread, threads);
    for (i64 i = rows.begin; i < rows.end; ++i) {
      for (auto [e, end] = left.row(i); e < end; ++e) {
        const T factor = left.values[e];
        for (auto [t, last] = right.row(left.columns[e]); t < last; ++t)
          sums[right.columns[t]] += factor * right.values[t];
      }
      for (auto [e, end] = places.row(i); e < end; ++e)
        values[e] = std::exchange(sums[places.columns[e]], 0);
    }
  });
}

template std::optional<DeviceCsr<float>> product_in_one_pass(std::size_t, const DeviceCsr<float>&,
                                                             const DeviceCsr<float>&);
template std::optional<DeviceCsr<double>> product_in_one_pass(std::size_t, const DeviceCsr<double>&,
                                                              const DeviceCsr<double>&);
template void refill_on_cpu(const DeviceCsr<float>&, const DeviceCsr<float>&, DeviceCsr<float>&);
template void refill_on_cpu(const DeviceCsr<double>&, const DeviceCsr<double>&, DeviceCsr<double>&);
template void fill_on_cpu(const DeviceCsr<float>&, const DeviceCsr<float>&,
                          skeleton::NewRows<float>);
template void fill_on_cpu(const DeviceCsr<double>&, const DeviceCsr<double>&,
                          skeleton::NewRows<double>);

}  // namespace kiln::detail
