// One thread's way to a target: bins or a table of its own where that pays, and else atomics.
#pragma once

#include "families/hash/cpu/memory.hpp"
#include "families/scatter/table_entry.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct Worker {
  i64 number;
  i64 count;
  char* scratch;
};

template <class A, class T>
KILN_FN void fold_at(const A& aggregate, T* at, T value, bool is_alone) {
  auto* word = reinterpret_cast<Unsigned<sizeof(T)>*>(at);
  auto before = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (true) {
    const auto after = bit_cast<decltype(before)>(aggregate.combine(bit_cast<T>(before), value));
    if (is_alone) return __atomic_store_n(word, after, __ATOMIC_RELAXED);
    if (after == before ||
        __atomic_compare_exchange_n(word, &before, after, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return;
  }
}

/// The target itself, or the wide sums that all threads share.
template <class A>
struct SharedBins {
  using Place = u64;
  using Value = typename A::Wide;
  A aggregate;
  typename A::Value* data;
  Value* wide;
  bool is_alone;

  KILN_FN void put(u64 bin, Value value) const {
    if (wide != nullptr) fold_at(aggregate, wide + bin, value, is_alone);
    else fold_at(aggregate, data + bin, typename A::Value(value), is_alone);
  }
};

template <class A>
class BinWriter {
  using Value = typename A::Value;
  using Cell = typename A::Wide;
  struct Waiting {
    Cell* at;
    Cell value;
  };

 public:
  KILN_FN BinWriter(const Target<A>& target, CpuBinLayout layout, Worker worker)
      : target_(target),
        layout_(layout),
        worker_(worker),
        shared_({A(), target.data, layout.tables > 0 ? table(0) : nullptr, worker.count == 1}),
        waiting_(reinterpret_cast<Waiting*>(worker.scratch + layout.waiting_at +
                                            worker.number * CpuPlaces::waiting_bytes)) {
    if (layout.tables >= worker.count) own_ = table(worker.number);
    else if (worker.count == 1 && is_same<Cell, Value>) own_ = reinterpret_cast<Cell*>(target.data);
    if (own_ != nullptr && target.size * sizeof(Cell) <= tuning::cpu_cached_bins_bytes)
      cached_ = target.size;
  }

  /// Each is a parallel region before or after that of the updates.
  KILN_FN void open() const {
    for (u32 k = 0; k < tuning::cpu_updates_ahead; ++k) waiting_[k].at = nullptr;
    if (layout_.tables == 0) return;
    const bool is_own = layout_.tables >= worker_.count;
    const u64 end = is_own ? target_.size : first_bin(worker_.number + 1);
    Cell* cells = table(is_own ? worker_.number : 0);
    for (u64 k = is_own ? 0 : first_bin(worker_.number); k < end; ++k)
      cells[k] = Cell(A::identity());
  }
  KILN_FN void close() const {
    if (layout_.tables == 0) return;
    const u64 end = first_bin(worker_.number + 1);
    for (u64 bin = first_bin(worker_.number); bin < end; ++bin) {
      auto total = Cell(target_.data[bin]);
      for (i64 t = 0; t < lesser(i64(layout_.tables), worker_.count); ++t)
        total = A::combine(total, table(t)[bin]);
      target_.data[bin] = Value(total);
    }
  }

  template <class Index>
  KILN_FN void update(Index index, Value value) {
    const auto bin = u64(index);
    if (__builtin_expect(bin < cached_, 1)) {
      own_[bin] = A::combine(own_[bin], Cell(value));
    } else if (bin >= target_.size) {
      *target_.fault = 1;
    } else if (own_ != nullptr) {
      __builtin_prefetch(own_ + bin);
      Waiting& oldest = waiting_[turn_++ % tuning::cpu_updates_ahead];
      apply(oldest);
      oldest = {own_ + bin, Cell(value)};
    } else {
      shared_.update(bin, Cell(value));
    }
  }
  KILN_FN void let_go() {
    for (u32 k = 0; k < tuning::cpu_updates_ahead; ++k) apply(waiting_[k]);
    shared_.let_go();
  }

 private:
  static KILN_FN void apply(Waiting update) {
    if (update.at != nullptr) *update.at = A::combine(*update.at, update.value);
  }
  KILN_FN Cell* table(i64 t) const {
    return reinterpret_cast<Cell*>(worker_.scratch + layout_.at + t * layout_.table_bytes);
  }
  KILN_FN u64 first_bin(i64 worker) const { return target_.size * worker / worker_.count; }

  Target<A> target_;
  CpuBinLayout layout_;
  Worker worker_;
  Holding<SharedBins<A>> shared_;
  Waiting* waiting_;
  Cell* own_ = nullptr;
  u64 cached_ = 0;  ///< The size of `own_`, if it fits the cache.
  u32 turn_ = 0;
};

/// The thread's table takes the first keys that come, up to half of its slots.
template <class Key, class A>
class GroupWriter {
  using Value = typename A::Value;
  using Cell = typename A::Wide;
  static constexpr u32 size = 1U << tuning::cpu_group_slots_shift;
  struct Group {
    Key key;
    Cell cell;
    bool is_taken;
  };
  static_assert(size * sizeof(Group) <= CpuPlaces::group_bytes);

 public:
  KILN_FN GroupWriter(const Groups<Key, A>& groups, u64 at, Worker worker)
      : groups_(groups),
        own_(
            reinterpret_cast<Group*>(worker.scratch + at + worker.number * CpuPlaces::group_bytes)),
        is_alone_(worker.count == 1) {}

  KILN_FN void open() const { __builtin_memset(own_, 0, size * sizeof(Group)); }
  KILN_FN void close() const {}

  KILN_FN void update(Key key, Value value) {
    u32 slot = quick_hash(key, tuning::cpu_group_slots_shift);
    for (; own_[slot].is_taken; slot = (slot + 1) % size) {
      if (own_[slot].key == key)
        return void(own_[slot].cell = A(groups_.rule).combine(own_[slot].cell, Cell(value)));
    }
    add(slot, key, value);
  }

  KILN_BULKY_FN void let_go() {
    for (u32 slot = 0; slot < size && taken_ > 0; ++slot) {
      if (!own_[slot].is_taken) continue;
      enter(own_[slot].key, Value(own_[slot].cell));
      own_[slot].is_taken = false;
      --taken_;
    }
    record_groups<Atomics>(groups_, tally_);
    tally_ = {};
    misses_ = 0;
  }

 private:
  KILN_BULKY_FN void add(u32 slot, Key key, Value value) {
    if (taken_ < size / 2) {
      own_[slot] = {key, Cell(value), true};
      ++taken_;
      return;
    }
    enter(key, value);
    if (++misses_ == tuning::cpu_group_misses) let_go();
  }

  KILN_BULKY_FN void enter(Key key, Value value) {
    const auto fold = [&](Value* at, Value term) { fold_at(A(groups_.rule), at, term, is_alone_); };
    const HashTally more = enter_group<Atomics>(groups_, key, value, fold);
    tally_ = {tally_.entries + more.entries, tally_.slots + more.slots,
              tally_.rejected | more.rejected};
  }

  Groups<Key, A> groups_;
  Group* own_;
  bool is_alone_;
  u32 taken_ = 0;
  int misses_ = 0;
  HashTally tally_{};
};

/// Stands for a table while a row is only rehearsed: see `SketchMark`.
template <class Key>
struct Sketcher {
  u32 salt;
  u32* registers;

  template <class Value>
  KILN_FN void update(Key key, Value /*value*/) const {
    const SketchMark mark(Bits<Key>(key), salt);
    fold_at(Aggregate<u32, Update::max>(), registers + mark.at, mark.rank, false);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
