// A hash table as a target. A block combines the first keys that it meets in a table of its own, in
// shared memory; frequent keys are among those. The earlier a key came, the more copies its cell
// has.
//
// A slot's state goes from empty to busy to the place of its cells, and its key is written in
// between. So no key is reserved, and a thread that finds a slot busy waits for a few instructions.
#pragma once

#include "families/scatter/cuda/atomics.cuh"
#include "families/scatter/table_entry.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key, class A>
class GroupWriter {
  enum : u32 { empty, busy, far };
  static constexpr int tiers = 4;

 public:
  using Value = typename A::Value;
  A aggregate;

  KILN_FN GroupWriter(const Groups<Key, A>& groups, GroupLayout layout, i64 elements)
      : aggregate(groups.rule), groups_(groups), layout_(layout), elements_(elements) {}

  /// All threads call these two, with a barrier between them and any `update`.
  KILN_FN void open() const {
    for (u32 slot = threadIdx.x; slot < slots(); slot += blockDim.x) {
      states()[slot] = empty;
      cells()[slot] = aggregate.identity();
    }
    if (threadIdx.x == 0) *drawn() = 0;
  }
  KILN_FN void close() {
    // Keeping to the limit takes each new key two more round trips. As in a table's own insert, it
    // is dropped if there is room for all that may still come.
    const u64 most_new = gridDim.x == 1 ? *drawn() : elements_;
    if (groups_.limit != 0 &&
        !__syncthreads_or(threadIdx.x == 0 &&
                          Atomics::load(&groups_.table.counts->size) + most_new > groups_.limit))
      groups_.limit = 0;
    for (u32 group = threadIdx.x; group < *drawn(); group += blockDim.x) {
      const u32 slot = taken()[group];
      const u32 state = states()[slot];
      if (state > far)
        enter(Key(keys()[slot]), total_of_copies(aggregate, first_cell(state), state % 16));
    }
    const HashTally sum{warp_sum(tally_.entries), warp_sum(tally_.slots),
                        warp_sum(tally_.rejected)};
    if (lane_id() == 0) record_groups<Atomics>(groups_, sum);
  }

  KILN_FN void let_go() const {}

  /// It only notes the update. The compiler does not bring lanes together again after a loop that
  /// may wait for another thread, so those loops run where the whole warp can meet.
  KILN_FN void update(Key key, Value value) {
    key_ = key;
    value_ = value;
    is_pending_ = true;
  }

  /// All lanes call, after each element.
  KILN_FN void drain() {
    const u32 state = is_pending_ ? find(Bits<Key>(key_)) : empty;
    __syncwarp();
    if (state > far)
      fold_at<true>(aggregate, first_cell(state) + (threadIdx.x & ((1U << state % 16) - 1)),
                    value_);
    else if (state == far && !combine_if_seen()) enter(key_, value_);
    is_pending_ = false;
    __syncwarp();
  }

 private:
  KILN_FN u32 slots() const { return 1U << layout_.shift; }
  KILN_FN Value* cells() const { return shared_at<Value>(layout_.at); }
  KILN_FN Bits<Key>* keys() const { return reinterpret_cast<Bits<Key>*>(cells() + slots()); }
  KILN_FN u32* states() const { return reinterpret_cast<u32*>(keys() + slots()); }
  KILN_FN u32* drawn() const { return states() + slots(); }
  KILN_FN u16* taken() const { return reinterpret_cast<u16*>(drawn() + 1); }
  KILN_FN Value* first_cell(u32 state) const { return cells() + (state / 16 - 1); }

  KILN_FN u32 find(Bits<Key> key) const {
    u32 slot = quick_hash(key, layout_.shift);
    _Pragma("unroll 1")
    for (int probes = 0; probes < tuning::group_probes;) {
      u32 state = Atomics::load(states() + slot);
      if (state == empty) {
        if (Atomics::load(drawn()) >= slots() / 3) break;
        state = claim(slot, key);
      }
      if (state == busy) continue;
      if (Atomics::load(keys() + slot) == key) return state;
      slot = (slot + 1) & (slots() - 1);
      ++probes;
    }
    return far;
  }

  KILN_FN u32 claim(u32 slot, Bits<Key> key) const {
    if (!Atomics::replace(states() + slot, u32(empty), u32(busy))) return busy;
    SharedAtomics::store(keys() + slot, key);
    const u32 group = atomicAdd(drawn(), 1);
    taken()[group] = u16(slot);
    const u32 state = state_of(group);
    __threadfence_block();
    SharedAtomics::store(states() + slot, state);
    return state;
  }

  /// Each quarter of the cells serves eight times the groups of the one before, from eight on.
  KILN_FN u32 state_of(u32 group) const {
    const u32 quarter = slots() / tiers;
    _Pragma("unroll 1")
    for (int tier = 0; tier < tiers; ++tier) {
      const int shift = lesser(greater(layout_.shift - 5 - 3 * tier, 0), layout_.copies_shift);
      if (group < quarter >> shift) return (tier * quarter + (group << shift) + 1) * 16 + shift;
      group -= quarter >> shift;
    }
    return far;
  }

  /// A key stays in its slot, so even a stale line in L1 can say where that is.
  KILN_FN bool combine_if_seen() const {
    const auto found =
        GroupProber<Atomics, Key, A>(groups_.table).template search<false>(Bits<Key>(key_));
    if (found.present)
      fold_at<false>(aggregate, reinterpret_cast<Value*>(&found.slot->value), value_);
    return found.present;
  }

  KILN_FN void enter(Key key, Value value) {
    enter_group<Atomics>(groups_, key, value, tally_,
                         [&](Value* at, Value term) { fold_at<false>(aggregate, at, term); });
  }

  Groups<Key, A> groups_;
  GroupLayout layout_;
  i64 elements_;  ///< Of the launch.
  HashTally tally_{};
  Key key_{};
  Value value_{};
  bool is_pending_ = false;
};

/// Stands for a table while a row is only rehearsed: see `SketchMark`.
template <class Key>
struct Sketcher {
  u32 salt;
  u32* near;
  u32* whole;

  KILN_FN void open() const {
    for (u32 k = threadIdx.x; k < sketch_size; k += blockDim.x) near[k] = 0;
  }
  template <class Value>
  KILN_FN void update(Key key, Value /*value*/) const {
    const SketchMark mark(Bits<Key>(key), salt);
    if (Atomics::load(near + mark.at) < mark.rank) atomicMax(near + mark.at, mark.rank);
  }
  KILN_FN void close() const {
    for (u32 k = threadIdx.x; k < sketch_size; k += blockDim.x) {
      if (near[k] > 0) atomicMax(whole + k, near[k]);
    }
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
