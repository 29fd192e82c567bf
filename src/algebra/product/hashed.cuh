// Rows of a product that fit a hash table in shared memory, as in nsparse (Nagasaka, Nukada and
// Matsuoka 2017). A team takes the entries of A's row one after another, and its threads share B's
// row for each. That row's columns are distinct, so no two threads add to one slot at a time, and
// each sum has a fixed order.
//
// The teams of a warp go through every loop together.
#pragma once

#include "algebra/product/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton::product {

template <class T, bool Fills>
class HashedRow {
 public:
  KILN_FN explicit HashedRow(const ProductJob<T>& job)
      : job_(job),
        lanes_(job.lanes),
        lane_(threadIdx.x & (lanes_ - 1)),
        slots_(job.slots),
        shift_(__clz(slots_) + 1) {
    const int team = threadIdx.x / lanes_;
    u32* all_keys = &dynamic_shared<u32>();
    keys_ = all_keys + team * (slots_ + table_gap);
    sums_ = reinterpret_cast<T*>(all_keys + hashed_threads / lanes_ * (slots_ + table_gap)) +
            team * slots_;
  }

  KILN_FN bool leads() const { return lane_ == 0; }

  /// Takes these entries of A. Gives the count of columns, or any count above the capacity.
  KILN_FN int gather(EntryRange entries) {
    __syncwarp();
    for (int slot = 4 * lane_; slot < slots_; slot += 4 * lanes_)
      *reinterpret_cast<uint4*>(keys_ + slot) = {empty, empty, empty, empty};
    __syncwarp();
    found_ = 0;
    int total = 0;
    for (; __any_sync(all_lanes, entries.size() > 0); entries.begin += lanes_) {
      gather_batch(entries);
      if constexpr (!Fills) {
        total = warp_sum(found_, lanes_);
        if (total > job_.capacity) entries.end = entries.begin;
      }
    }
    return total;
  }

  /// Writes the table's entries by rising column. Each counts the columns below its own.
  KILN_FN void write(i64 first) {
    const int length = compact();
    for (int k = lane_; k < length; k += lanes_) {
      const u32 key = keys_[k];
      int rank = 0;
      for (int other = 0; other < length; other += 4) {
        const uint4 four = *reinterpret_cast<const uint4*>(keys_ + other);
        rank += (four.x < key) + (four.y < key) + (four.z < key) + (four.w < key);
      }
      job_.to.put(first + rank, key, sums_[k]);
    }
  }

 private:
  static constexpr u32 empty = ~0U;

  /// A row of B, with the entry of A that multiplies it.
  struct Line {
    i64 begin;
    int length;
    T factor;
  };
  struct Term {
    u32 column;
    T value;
  };

  /// Each thread looks up one line, and all then work through each. The first terms of the next
  /// line are under way meanwhile.
  KILN_FN void gather_batch(EntryRange entries) {
    Line own{};
    if (const i64 e = entries.begin + lane_; e < entries.end) {
      const EntryRange row = job_.b.row(job_.a.columns[e]);
      own = {row.begin, int(row.size()), Fills ? job_.a.values[e] : T{}};
    }
    const int lines = int(lesser(entries.size(), i64(lanes_)));
    Line next = line_of(own, 0);
    Term ahead = term_of(next, lane_);
    for (int k = 0; __any_sync(all_lanes, k < lines); ++k) {
      const Line line = next;
      Term term = ahead;
      next = line_of(own, k + 1);
      ahead = term_of(next, lane_);
      for (int t = lane_; __any_sync(all_lanes, term.column != empty);) {
        const Term later = term_of(line, t += lanes_);
        if (term.column != empty) insert(term.column, line.factor * term.value);
        const bool has_overflowed = !Fills && found_ > slots_;
        term = has_overflowed ? Term{empty, 0} : later;
      }
      if constexpr (Fills) __syncwarp();
    }
  }

  KILN_FN Line line_of(const Line& own, int lane) const {
    const int length = __shfl_sync(all_lanes, own.length, lane, lanes_);
    return {__shfl_sync(all_lanes, own.begin, lane, lanes_), lane < lanes_ ? length : 0,
            Fills ? __shfl_sync(all_lanes, own.factor, lane, lanes_) : T{}};
  }

  KILN_FN Term term_of(const Line& line, int t) const {
    if (t >= line.length) return {empty, 0};
    return {u32(__ldg(job_.b.columns + line.begin + t)),
            Fills ? __ldg(job_.b.values + line.begin + t) : T{}};
  }

  /// Its probes grow by one, and so reach every slot. Only while counting can the table be full.
  KILN_FN void insert(u32 column, T value) {
    u32 slot = column * 0x9e3779b1U >> shift_;
    u32 key = *static_cast<volatile u32*>(keys_ + slot);
    for (int probes = 1; key != column; ++probes) {
      if (key == empty) key = atomicCAS(keys_ + slot, empty, column);
      if (key == empty || key == column) break;
      if (!Fills && probes == slots_) {
        found_ = slots_ + 1;
        break;
      }
      slot = (slot + probes) & (slots_ - 1);
      key = *static_cast<volatile u32*>(keys_ + slot);
    }
    if constexpr (Fills) sums_[slot] = (key == empty ? T(0) : sums_[slot]) + value;
    else found_ += key == empty;
  }

  /// Moves the entries to the table's start, with empty keys behind them. Gives their count.
  KILN_FN int compact() {
    const u32 team = all_lanes >> (32 - lanes_) << (lane_id() - lane_);
    int length = 0;
    for (int slot = lane_; slot < slots_; slot += lanes_) {
      const u32 key = keys_[slot];
      const T sum = key != empty ? sums_[slot] : T{};
      const u32 taken = __ballot_sync(all_lanes, key != empty) & team;
      __syncwarp();
      if (const int to = length + __popc(taken & lanes_below()); key != empty) {
        keys_[to] = key;
        sums_[to] = sum;
      }
      length += __popc(taken);
    }
    for (int k = lane_; k < 3; k += lanes_) keys_[length + k] = empty;
    __syncwarp();
    return length;
  }

  const ProductJob<T>& job_;
  int lanes_;
  int lane_;
  int slots_;
  int shift_;
  u32* keys_;
  T* sums_;
  int found_ = 0;  ///< The columns that this thread has inserted.
};

template <class T, bool Fills>
KILN_FN void hashed_rows(const ProductJob<T>& job) {
  await_earlier_work();
  HashedRow<T, Fills> table(job);
  const i64 count = job.listed.rows ? *job.listed.count : job.sampled ? job.sampled : job.rows;
  const int teams = hashed_threads / job.lanes;
  for (i64 k = i64(blockIdx.x) * teams + threadIdx.x / job.lanes; __any_sync(all_lanes, k < count);
       k += i64(gridDim.x) * teams) {
    const bool has_row = k < count;
    const i64 i = !has_row          ? 0
                  : job.listed.rows ? job.listed.rows[k]
                  : job.sampled     ? scattered_row(k, job.rows)
                                    : k;
    bool fits = true;
    if constexpr (Fills) {
      const i64 first = job.to.offsets[i];
      fits = job.to.offsets[i + 1] - first <= job.capacity;
      table.gather(has_row && fits ? job.a.row(i) : EntryRange{});
      table.write(first);
    } else {
      const int length = table.gather(has_row ? job.a.row(i) : EntryRange{});
      fits = length <= job.capacity;
      if (has_row && table.leads()) job.to.offsets[job.sampled ? k : i] = length;
    }
    if (has_row && !fits && table.leads() && !job.sampled)
      job.handed_on.rows[atomicAdd(job.handed_on.count, 1)] = i32(i);
  }
}

}  // namespace kiln::skeleton::product
