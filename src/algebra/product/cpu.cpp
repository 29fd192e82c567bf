// The product on the CPU. Each thread has a mark and a sum for every column of the result.
#include <cstdlib>

#include "algebra/product/plan.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;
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
  using Four = i32 __attribute__((vector_size(16), aligned(4), may_alias));
  for (int first = 0; first < count; first += 8) {
    const auto* own = reinterpret_cast<const Four*>(keys + first);
    Four ranks[2] = {};
    for (int k = 0; k < count; ++k) {
      ranks[0] -= own[0] > keys[k];
      ranks[1] -= own[1] > keys[k];
    }
    const auto* rank = reinterpret_cast<const i32*>(ranks);
    for (int k = 0; k < std::min(8, count - first); ++k) put(rank[k], keys[first + k]);
  }
}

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
  const std::size_t room = b.cols() + 8;
  const Zeros<i32> all_marks = zeros_for<i32>(threads, room);
  const Zeros<i32> all_found = zeros_for<i32>(threads, room);
  const Zeros<T> all_sums = zeros_for<T>(threads, room);
  on_each_thread(threads, [&](i64 thread) {
    const skeleton::SortedRows<T> left = rows_of(a);
    const skeleton::SortedRows<T> right = rows_of(b);
    i32* marks = &all_marks[thread * room];
    i32* found = &all_found[thread * room];
    T* sums = &all_sums[thread * room];
    const EntryRange rows = rows_for(*a.pattern(), thread, threads);
    for (i64 i = rows.begin; i < rows.end; ++i) {
      const i32 mark = i32(i + 1);
      i64 length = 0;
      for (auto [e, end] = left.row(i); e < end; ++e) {
        const T factor = left.values[e];
        for (auto [t, last] = right.row(left.columns[e]); t < last; ++t) {
          const i32 column = right.columns[t];
          sums[column] += factor * right.values[t];
          found[length] = column;
          length += std::exchange(marks[column], mark) != mark;
        }
      }
      in_rising_order(found, int(length), [to, sums, first = to.offsets[i]](int rank, i32 column) {
        to.put(first + rank, column, std::exchange(sums[column], 0));
      });
    }
  });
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

template void refill_on_cpu(const DeviceCsr<float>&, const DeviceCsr<float>&, DeviceCsr<float>&);
template void refill_on_cpu(const DeviceCsr<double>&, const DeviceCsr<double>&, DeviceCsr<double>&);
template void fill_on_cpu(const DeviceCsr<float>&, const DeviceCsr<float>&,
                          skeleton::NewRows<float>);
template void fill_on_cpu(const DeviceCsr<double>&, const DeviceCsr<double>&,
                          skeleton::NewRows<double>);

}  // namespace kiln::detail
