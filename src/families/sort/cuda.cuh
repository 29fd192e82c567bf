// One pass of a stable radix sort, in one read and one write of the data.
//
// A block ranks its tile by the digit, orders it in shared memory, and looks back over earlier
// tiles to learn where its share of each bin starts. Tiles are numbered by a counter, so a tile
// only waits for blocks that already run. The pass of a digit that does not vary returns at once.
#pragma once

#include "families/sort/cuda/count.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The status of one bin in every tile. A word is a count, a bit that says whether the count
/// includes all earlier tiles, and a bit that alternates between passes, so that nothing needs
/// clearing.
template <class Word>
struct BinStatus {
  static constexpr Word phase_bit = Word(1) << (8 * sizeof(Word) - 1);
  static constexpr Word inclusive_bit = phase_bit / 2;
  volatile Word* own;
  Word phase;

  KILN_FN BinStatus(SortState& state, u32 tile, int pass)
      : own(reinterpret_cast<Word*>(&state + 1) + u64(tile) * sort_radix + threadIdx.x),
        phase(pass % 2 ? 0 : phase_bit) {}

  KILN_FN void publish(u32 count) const { *own = phase | count; }

  /// How many keys of this bin the earlier tiles hold.
  KILN_FN Word look_back(u32 tile, u32 count) const {
    Word before = 0;
    for (u32 back = 1;;) {
      Word words[tuning::sort_look_back];
      KILN_UNROLL
      for (int k = 0; k < tuning::sort_look_back; ++k) {
        words[k] = back + k <= tile ? *(own - u64(back + k) * sort_radix) : phase | inclusive_bit;
      }
      KILN_UNROLL
      for (int k = 0; k < tuning::sort_look_back; ++k, ++back) {
        if ((words[k] & phase_bit) != phase) break;
        before += words[k] % inclusive_bit;
        if (words[k] & inclusive_bit) {
          *own = phase | inclusive_bit | (before + count);
          return before;
        }
      }
    }
  }
};

/// The lanes of this warp that hold the same digit. Eight votes are faster than `match.any`.
KILN_FN u32 lanes_with(u32 digit) {
  u32 same = all_lanes;
  KILN_UNROLL
  for (int bit = 0; bit < 8; ++bit) {
    u32 agreeing;
    asm volatile(
        "{ .reg .pred set; .reg .b32 masked;\n"
        "  and.b32 masked, %1, %2;\n"
        "  setp.ne.u32 set, masked, 0;\n"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
        "  @!set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit), "r"(1U << bit));
    same &= agreeing;
  }
  return same;
}

template <class Key, class Value>
class SortTile {
  using B = Bits<Key>;
  static constexpr bool has_values = value_bytes<Value> > 0;
  static constexpr int threads = tuning::sort_threads;
  static constexpr int warps = threads / 32;
  static constexpr int items = tuning::sort_items(sizeof(Key), value_bytes<Value>);

 public:
  static constexpr int size = threads * items;

  struct Shared {
    union {
      B keys[size];
      Value values[size];
    };
    u32 counts[warps][sort_radix];  ///< Of each warp and bin; then where its next key goes.
    i64 shifts[sort_radix];  ///< From a place in the ordered tile to its place in the output.
  };

  KILN_FN SortTile(const SortJob& job, Shared& shared, u32 tile, int moves, int pass)
      : job_(job),
        shared_(shared),
        digit_{B(job.flip), 8 * job.digit},
        tile_(tile),
        in_scratch_(moves % 2),
        pass_(pass),
        valid_(int(lesser(job.n - i64(tile) * size, i64(size)))) {}

  template <bool Whole>
  KILN_FN void run() {
    B keys[items];
    load<Whole>(source<B>(job_.keys), keys);
    KILN_UNROLL
    for (int k = 0; k < items; ++k)
      atomicAdd(&shared_.counts[warp_id()][bin_of<Whole>(keys, k)], 1);
    __syncthreads();
    lay_out_bins();
    __syncthreads();

    u32 places[items];
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      places[k] = take_place(bin_of<Whole>(keys, k));
      shared_.keys[places[k]] = keys[k];
    }
    Value values[items];
    if constexpr (has_values) load<Whole>(source<Value>(job_.values), values);
    find_shifts();
    __syncthreads();

    u32 bins[(items + 3) / 4] = {};
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const int place = k * threads + threadIdx.x;
      const B key = shared_.keys[place];
      const u32 bin = digit_(key);
      bins[k / 4] |= bin << k % 4 * 8;
      if (Whole || place < valid_) target<B>(job_.keys)[shared_.shifts[bin] + place] = key;
    }
    if constexpr (has_values) move_values<Whole>(values, places, bins);
  }

  /// Moves the tile to the other array unchanged.
  KILN_FN void copy() const {
    copy_array<B>(job_.keys);
    if constexpr (has_values) copy_array<Value>(job_.values);
  }

 private:
  template <class T>
  KILN_FN const T* source(void* const (&arrays)[2]) const {
    return static_cast<const T*>(in_scratch_ ? arrays[1] : arrays[0]) + i64(tile_) * size;
  }
  template <class T>
  KILN_FN T* target(void* const (&arrays)[2]) const {
    return static_cast<T*>(in_scratch_ ? arrays[0] : arrays[1]);
  }

  static KILN_FN int index_of(int k) { return (warp_id() * items + k) * 32 + lane_id(); }

  template <bool Whole, class T>
  KILN_FN void load(const T* from, T (&held)[items]) const {
    KILN_UNROLL
    for (int k = 0; k < items; ++k)
      held[k] = Whole || index_of(k) < valid_ ? from[index_of(k)] : T();
  }

  /// Lanes past the end go to the last bin, where stability puts them after every key.
  template <bool Whole>
  KILN_FN u32 bin_of(const B (&keys)[items], int k) const {
    return Whole || index_of(k) < valid_ ? digit_(keys[k]) : sort_radix - 1;
  }

  /// Thread b publishes the size of bin b, and gives each warp its stretch of that bin.
  KILN_FN void lay_out_bins() {
    const bool has_bin = threadIdx.x < sort_radix;
    if (has_bin) {
      KILN_UNROLL
      for (int w = 0; w < warps; ++w) bin_size_ += shared_.counts[w][threadIdx.x];
      with_status([&](auto status) { status.publish(bin_size_); });
    }
    bin_start_ = exclusive_sum_of_256(bin_size_);
    if (!has_bin) return;
    u32 next = bin_start_;
    KILN_UNROLL
    for (int w = 0; w < warps; ++w) {
      const u32 count = shared_.counts[w][threadIdx.x];
      shared_.counts[w][threadIdx.x] = next;
      next += count;
    }
  }

  KILN_FN u32 take_place(u32 bin) const {
    const u32 same = lanes_with(bin);
    const int leader = 31 - __clz(same);
    const u32 earlier = __popc(same & lanes_below());
    u32 first = 0;
    if (lane_id() == leader) first = atomicAdd(&shared_.counts[warp_id()][bin], earlier + 1);
    return from_lane(first, leader) + earlier;
  }

  KILN_FN void find_shifts() const {
    if (threadIdx.x >= sort_radix) return;
    const i64 start = state().starts[job_.digit][threadIdx.x] - bin_start_;
    with_status([&](auto status) {
      shared_.shifts[threadIdx.x] = start + status.look_back(tile_, bin_size_);
    });
  }

  template <bool Whole, int Words>
  KILN_FN void move_values(const Value (&values)[items], const u32 (&places)[items],
                           const u32 (&bins)[Words]) const {
    __syncthreads();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) shared_.values[places[k]] = values[k];
    __syncthreads();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const int place = k * threads + threadIdx.x;
      const i64 shift = shared_.shifts[u8(bins[k / 4] >> k % 4 * 8)];
      if (Whole || place < valid_)
        target<Value>(job_.values)[shift + place] = shared_.values[place];
    }
  }

  template <class T>
  KILN_FN void copy_array(void* const (&arrays)[2]) const {
    T held[items];
    load<false>(source<T>(arrays), held);
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (index_of(k) < valid_) target<T>(arrays)[i64(tile_) * size + index_of(k)] = held[k];
    }
  }

  KILN_FN SortState& state() const { return *static_cast<SortState*>(job_.state); }

  template <class F>
  KILN_FN void with_status(F f) const {
    if (job_.n < wide_sort) f(BinStatus<u32>(state(), tile_, pass_));
    else f(BinStatus<u64>(state(), tile_, pass_));
  }

  const SortJob& job_;
  Shared& shared_;
  Digit<Key> digit_;
  u32 tile_;
  bool in_scratch_;
  int pass_;  ///< Sorting passes before this one.
  int valid_;
  u32 bin_size_ = 0;
  u32 bin_start_ = 0;
};

template <class Key, class Value>
KILN_FN void sort_pass(const SortJob& job) {
  using Work = SortTile<Key, Value>;
  __shared__ typename Work::Shared shared;
  __shared__ u32 drawn;
  for (int bin = lane_id(); bin < sort_radix; bin += 32) shared.counts[warp_id()][bin] = 0;
  await_earlier_work();

  SortState& state = *static_cast<SortState*>(job.state);
  if (threadIdx.x == 0) drawn = atomicAdd(&state.tickets[job.digit], 1);
  const u32 varying = state.varying;
  __syncthreads();

  // The number of digits is even. If an odd number vary, the first constant one copies the data.
  const u32 lowest_constant = ~varying & (varying + 1);
  const u32 moving = varying | (__popc(varying) % 2 ? lowest_constant : 0);
  const u32 self = 1U << job.digit;
  if (!(moving & self)) return;
  Work work(job, shared, drawn, __popc(moving & (self - 1)), __popc(varying & (self - 1)));
  if (!(varying & self)) work.copy();
  else if (i64(drawn + 1) * Work::size <= job.n) work.template run<true>();
  else work.template run<false>();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
