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

/// For a thread that is alone, and needs no wide sums.
template <class A>
struct PlainWriter {
  Target<A> target;

  template <class Index>
  KILN_FN void update(Index index, typename A::Value value) const {
    const auto bin = u64(index);
    if (__builtin_expect(bin < target.size, 1))
      target.data[bin] = A::combine(target.data[bin], value);
    else *target.fault = 1;
  }
  KILN_FN void let_go() const {}
};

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
  using Shared = Holding<SharedBins<A>>;
  static_assert(sizeof(Shared) <= CpuPlaces::held_bytes);

 public:
  KILN_FN BinWriter(const Target<A>& target, CpuBinLayout layout, Worker worker)
      : target_(target),
        layout_(layout),
        worker_(worker),
        shared_(reinterpret_cast<Shared*>(worker.scratch + layout.held_at +
                                          worker.number * CpuPlaces::held_bytes)) {
    if (layout.tables >= worker.count) own_ = table(worker.number);
    else if (worker.count == 1 && is_same<Cell, Value>) own_ = reinterpret_cast<Cell*>(target.data);
    if (own_ != nullptr) owned_ = target.size;
    else if (worker.count == 1) in_place_ = target.size;
  }

  /// Each is a parallel region before or after that of the updates.
  KILN_FN void open() const {
    *shared_ =
        Shared({A(), target_.data, layout_.tables > 0 ? table(0) : nullptr, worker_.count == 1});
    if (layout_.tables == 0) return;
    const bool is_own = layout_.tables >= worker_.count;
    const u64 end = is_own ? target_.size << layout_.shift : first_bin(worker_.number + 1);
    Cell* cells = table(is_own ? worker_.number : 0);
    for (u64 k = is_own ? 0 : first_bin(worker_.number); k < end; ++k)
      cells[k] = Cell(A::identity());
  }
  KILN_FN void close() const {
    if (layout_.tables == 0) return;
    merge_tables(first_bin(worker_.number), first_bin(worker_.number + 1),
                 lesser(i64(layout_.tables), worker_.count));
  }

  template <class Index>
  KILN_FN void update(Index index, Value value) {
    const auto bin = u64(index);
    if (__builtin_expect(bin < owned_, 1)) add_to_own(bin, value);
    else if (!is_same<Cell, Value> && bin < in_place_)
      target_.data[bin] = A::combine(target_.data[bin], value);
    else share(shared_, target_, bin, value);
  }
  KILN_FN void let_go() { shared_->let_go(); }

 private:
  KILN_FN void add_to_own(u64 bin, Value value) {
    if constexpr (is_float<Value> && A::how == Update::sum)
      bin = (bin << layout_.shift) + (++turn_ & ((1U << layout_.shift) - 1));
    own_[bin] = A::combine(own_[bin], Cell(value));
  }

  KILN_FN void merge_tables(u64 begin, u64 end, i64 tables) const {
    if (tables == 1 && layout_.shift == 0) {
      for (u64 bin = begin; bin < end; ++bin)
        target_.data[bin] = Value(A::combine(Cell(target_.data[bin]), table(0)[bin]));
      return;
    }
    for (u64 bin = begin; bin < end; ++bin) {
      auto total = Cell(target_.data[bin]);
      for (i64 t = 0; t < tables; ++t) {
        for (u64 k = bin << layout_.shift; k < (bin + 1) << layout_.shift; ++k)
          total = A::combine(total, table(t)[k]);
      }
      target_.data[bin] = Value(total);
    }
  }

  /// Out of line and in memory, so that the loop over a thread's own bins keeps its registers.
  static KILN_BULKY_FN void share(Shared* shared, Target<A> target, u64 bin, Value value) {
    if (bin >= target.size) *target.fault = 1;
    else shared->update(bin, Cell(value));
  }
  KILN_FN Cell* table(i64 t) const {
    return reinterpret_cast<Cell*>(worker_.scratch + layout_.at + t * layout_.table_bytes);
  }
  KILN_FN u64 first_bin(i64 worker) const { return target_.size * worker / worker_.count; }

  Target<A> target_;
  CpuBinLayout layout_;
  Worker worker_;
  Shared* shared_;
  Cell* own_ = nullptr;
  u32 turn_ = 0;
  u64 owned_ = 0;     ///< The size of `own_`.
  u64 in_place_ = 0;  ///< The size of a target that takes narrow sums, from this thread alone.
};

/// The thread's table takes the first keys that come, up to half of its slots. A free slot holds a
/// key that starts elsewhere, so one comparison finds a key in its first slot.
template <class Key, class A>
class GroupWriter {
  using Value = typename A::Value;
  using Cell = typename A::Wide;
  struct Group {
    Key key;
    Cell cell;
    bool is_taken;
  };
  static_assert(sizeof(Group) <= CpuGroupLayout::slot_bytes);

 public:
  KILN_FN GroupWriter(const Groups<Key, A>& groups, CpuGroupLayout layout, Worker worker)
      : groups_(groups),
        own_(reinterpret_cast<Group*>(worker.scratch + layout.at +
                                      worker.number * layout.table_bytes())),
        shift_(lesser(layout.shift, 35 - __builtin_clz(groups.table.buckets))),
        is_alone_(worker.count == 1) {}

  KILN_FN void open() const {
    for (u32 slot = 0; slot < size(); ++slot) vacate(slot);
  }
  KILN_FN void close() const {}

  KILN_FN void update(Key key, Value value) {
    const u32 slot = quick_hash(key, shift_);
    if (__builtin_expect(own_[slot].key == key, 1)) combine(slot, value);
    else probe(slot, key, value);
  }

  KILN_BULKY_FN void let_go() {
    enter_missed();
    for (u32 slot = 0; slot < size() && taken_ > 0; ++slot) {
      if (!own_[slot].is_taken) continue;
      enter(own_[slot].key, Value(own_[slot].cell));
      vacate(slot);
      --taken_;
    }
    record_groups<Atomics>(groups_, tally_);
    tally_ = {};
    misses_ = 0;
  }

 private:
  KILN_FN u32 size() const { return 1U << shift_; }
  KILN_FN void vacate(u32 slot) const { own_[slot] = {Key(slot == 0), Cell(), false}; }
  KILN_FN void combine(u32 slot, Value value) const {
    own_[slot].cell = A(groups_.rule).combine(own_[slot].cell, Cell(value));
  }

  KILN_BULKY_FN void probe(u32 slot, Key key, Value value) {
    // Once many keys have found it full, a search beyond the first slot would seldom repay its
    // branches.
    if (misses_ < int(size()) / 4) {
      for (; own_[slot].is_taken; slot = (slot + 1) & (size() - 1)) {
        if (own_[slot].key == key) return combine(slot, value);
      }
      if (taken_ < size() / 2) {
        own_[slot] = {key, Cell(value), true};
        ++taken_;
        return;
      }
    }
    const GroupProber<Atomics, Key, A> table(groups_.table);
    prefetch(table.address(table.start(Bits<Key>(key))));
    missed_[waiting_++] = {key, Cell(value), true};
    if (waiting_ == tuning::cpu_groups_ahead) enter_missed();
    if (++misses_ == tuning::cpu_misses_per_slot << shift_) let_go();
  }

  KILN_FN void enter_missed() {
    for (int k = 0; k < waiting_; ++k) enter(missed_[k].key, Value(missed_[k].cell));
    waiting_ = 0;
  }

  KILN_BULKY_FN void enter(Key key, Value value) {
    const auto fold = [&](Value* at, Value term) { fold_at(A(groups_.rule), at, term, is_alone_); };
    if (is_alone_) enter_group<HostMemory<false>>(groups_, key, value, tally_, fold);
    else enter_group<Atomics>(groups_, key, value, tally_, fold);
  }

  Groups<Key, A> groups_;
  Group* own_;
  int shift_;  ///< It has at most twice the slots of the target, or a few more.
  bool is_alone_;
  u32 taken_ = 0;
  int misses_ = 0;
  int waiting_ = 0;
  Group missed_[tuning::cpu_groups_ahead]{};
  HashTally tally_{};
};

/// Stands for a table while a row is only rehearsed: see `SketchMark`.
template <class Key>
struct Sketcher {
  u32 salt;
  u32* registers;
  bool is_alone;

  template <class Value>
  KILN_FN void update(Key key, Value /*value*/) const {
    const SketchMark mark(Bits<Key>(key), salt);
    if (__atomic_load_n(registers + mark.at, __ATOMIC_RELAXED) < mark.rank)
      fold_at(Aggregate<u32, Update::max>(), registers + mark.at, mark.rank, is_alone);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
