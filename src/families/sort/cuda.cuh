// One pass of a stable radix sort, in one read and one write of the data: Onesweep (Adinets and
// Merrill 2022).
//
// A block ranks its tile by the digit, orders it in shared memory, and looks back over earlier
// tiles to learn where its share of each bin starts. Tiles are numbered by a counter, so a tile
// only waits for blocks that already run. The pass of a digit that does not vary returns at once.
#pragma once

#include "families/sort/cuda/bins.cuh"
#include "families/sort/cuda/count.cuh"
#include "families/sort/cuda/merge.cuh"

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
  template <int Reach>
  KILN_FN Word look_back(u32 tile, u32 count) const {
    Word before = 0;
    for (u32 back = 1;;) {
      constexpr int reach = sizeof(Word) == 4 ? Reach : lesser(Reach, 4);
      Word words[reach];
      KILN_UNROLL
      for (int k = 0; k < reach; ++k) {
        words[k] = back + k <= tile ? *(own - u64(back + k) * sort_radix) : phase | inclusive_bit;
      }
      KILN_UNROLL
      for (int k = 0; k < reach; ++k, ++back) {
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

/// Small numbers that share registers. Each is set once.
template <class T, int Count>
struct Packed {
  static constexpr int per_word = 4 / sizeof(T);
  u32 words[divide_up(Count, per_word)] = {};

  KILN_FN void set(int k, u32 value) { words[k / per_word] |= value << shift(k); }
  KILN_FN u32 operator[](int k) const { return T(words[k / per_word] >> shift(k)); }
  static KILN_FN int shift(int k) { return k % per_word * 8 * sizeof(T); }
};

template <class Key, class Value, tuning::SortTiling Tiling>
class SortTile {
  using B = KeyWord<Key>;
  static constexpr bool has_values = value_bytes<Value> > 0;
  static constexpr int threads = Tiling.threads;
  static constexpr int warps = threads / 32;
  static constexpr int items = Tiling.items;

 public:
  static constexpr int size = threads * items;

  struct Shared {
    union {
      B keys[size];
      Value values[size];
    };
    Bins<warps> bins;
    i64 shifts[sort_radix];  ///< From a place in the ordered tile to its place in the output.
  };

  KILN_FN SortTile(const SortJob& job, i64 n, Shared& shared, u32 tile, int moves, int pass)
      : job_(job),
        shared_(shared),
        digit_{Bits<Key>(job.flip), 8 * job.digit},
        tile_(tile),
        in_scratch_(moves % 2),
        pass_(pass),
        valid_(int(lesser(n - start(), i64(threads * job.items)))) {}

  KILN_FN bool is_whole() const { return valid_ == size; }

  template <bool Whole>
  KILN_FN void run() {
    B keys[items];
    load<Whole>(source<B>(job_.keys), keys);
    each_item<Whole>([&](int k) { atomicAdd(&shared_.bins.own(bin_of<Whole>(keys, k)), 1); });
    __syncthreads();
    lay_out_bins();
    __syncthreads();

    Packed<u16, items> places;
    each_item<Whole>([&](int k) {
      const u32 place = shared_.bins.draw(bin_of<Whole>(keys, k)).place();
      shared_.keys[place] = keys[k];
      places.set(k, place);
    });
    Value values[items];
    if constexpr (has_values) load<Whole>(source<Value>(job_.values), values);
    find_shifts<Whole ? Tiling.reach : tuning::short_sort_reach>();
    __syncthreads();

    Packed<u8, items> bins;
    each_item<Whole>([&](int k) {
      const int place = k * threads + threadIdx.x;
      const B key = shared_.keys[place];
      const u32 bin = digit_(key);
      bins.set(k, bin);
      if (Whole || place < valid_) target<B>(job_.keys)[shared_.shifts[bin] + place] = key;
    });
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
    return static_cast<const T*>(in_scratch_ ? arrays[1] : arrays[0]) + start();
  }
  template <class T>
  KILN_FN T* target(void* const (&arrays)[2]) const {
    return static_cast<T*>(in_scratch_ ? arrays[0] : arrays[1]);
  }

  KILN_FN i64 start() const { return i64(tile_) * (threads * job_.items); }

  /// A tile that is not `Whole` may have fewer keys for each thread, and may end early.
  template <bool Whole, class F>
  KILN_FN void each_item(F f) const {
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (!Whole && k >= job_.items) break;
      f(k);
    }
  }

  template <bool Whole>
  KILN_FN int index_of(int k) const {
    return (warp_id() * (Whole ? items : job_.items) + k) * 32 + lane_id();
  }
  template <bool Whole>
  KILN_FN bool has(int k) const {
    return Whole || index_of<Whole>(k) < valid_;
  }

  template <bool Whole, class T>
  KILN_FN void load(const T* from, T (&held)[items]) const {
    each_item<Whole>([&](int k) { held[k] = has<Whole>(k) ? from[index_of<Whole>(k)] : T(); });
  }

  /// Lanes past the end go to the last bin, where stability puts them after every key.
  template <bool Whole>
  KILN_FN u32 bin_of(const B (&keys)[items], int k) const {
    return has<Whole>(k) ? digit_(keys[k]) : sort_radix - 1;
  }

  KILN_FN void lay_out_bins() {
    bin_size_ = shared_.bins.size_of_bin();
    if (threadIdx.x < sort_radix) with_status([&](auto status) { status.publish(bin_size_); });
    bin_start_ = shared_.bins.lay_out(bin_size_);
  }

  template <int Reach>
  KILN_FN void find_shifts() const {
    if (threadIdx.x >= sort_radix) return;
    const i64 start = state().starts[job_.digit][threadIdx.x] - bin_start_;
    with_status([&](auto status) {
      shared_.shifts[threadIdx.x] = start + status.template look_back<Reach>(tile_, bin_size_);
    });
  }

  template <bool Whole>
  KILN_FN void move_values(const Value (&values)[items], const Packed<u16, items>& places,
                           const Packed<u8, items>& bins) const {
    __syncthreads();
    each_item<Whole>([&](int k) { shared_.values[places[k]] = values[k]; });
    __syncthreads();
    each_item<Whole>([&](int k) {
      const int place = k * threads + threadIdx.x;
      const i64 shift = shared_.shifts[bins[k]];
      if (Whole || place < valid_)
        target<Value>(job_.values)[shift + place] = shared_.values[place];
    });
  }

  template <class T>
  KILN_FN void copy_array(void* const (&arrays)[2]) const {
    T held[items];
    load<false>(source<T>(arrays), held);
    each_item<false>([&](int k) {
      if (has<false>(k)) target<T>(arrays)[start() + index_of<false>(k)] = held[k];
    });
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

template <class Key, class Value, tuning::SortTiling Tiling>
KILN_FN void sort_pass(const SortJob& job) {
  using Work = SortTile<Key, Value, Tiling>;
  static_assert(sizeof(typename Work::Shared) ==
                Tiling.shared_bytes(sizeof(Key), value_bytes<Value>));
  auto& shared = dynamic_shared<typename Work::Shared>();
  __shared__ u32 drawn;
  shared.bins.clear();
  await_earlier_work();

  SortState& state = *static_cast<SortState*>(job.state);
  if (threadIdx.x == 0) drawn = atomicAdd(&state.tickets[job.digit], 1);
  const u32 varying = state.varying;
  const i64 n = shortened(job.n, job.length);
  __syncthreads();

  // There is an even number of passes. If an odd number of digits vary, the first other one copies.
  const u32 lowest_constant = ~varying & (varying + 1);
  const u32 moving = varying | (__popc(varying) % 2 ? lowest_constant : 0);
  const u32 self = 1U << job.digit;
  if (!(moving & self) || i64(drawn) * Tiling.threads * job.items >= n) return;
  Work work(job, n, shared, drawn, __popc(moving & (self - 1)), __popc(varying & (self - 1)));
  if (!(varying & self)) work.copy();
  else if (work.is_whole()) work.template run<true>();
  else work.template run<false>();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
