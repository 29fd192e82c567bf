// A whole sort in one block: every pass stays in shared memory. Each key carries the place that it
// came from, and the values follow once, at the end.
#pragma once

#include "families/sort/cuda/bins.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key>
class BlockSort {
  using B = Bits<Key>;
  static constexpr int threads = tuning::block_sort_threads;
  static constexpr int capacity = tuning::block_sort_capacity(sizeof(Key));
  static constexpr int most = capacity / threads;

 public:
  struct Shared {
    B keys[capacity];
    u16 origins[capacity];
    Bins<threads / 32> bins;
  };

  KILN_FN BlockSort(const SortJob& job, Shared& shared)
      : job_(job), shared_(shared), n_(int(job.n)), items_((n_ + threads - 1) / threads) {}

  template <class Value>
  KILN_FN void run() {
    B* keys = static_cast<B*>(job_.keys[0]);
    const B first = keys[0];
    each_item([&](int k, int at) {
      keys_[k] = at < n_ ? keys[at] : first;
      origins_[k] = at;
    });
    B differing = 0;
    each_item([&](int k, int) { differing |= rank(keys_[k]) ^ rank(first); });
    _Pragma("unroll 1")
    for (int shift = 0; shift < 8 * sizeof(B); shift += 8) {
      if (__syncthreads_or(u8(differing >> shift))) sort_by({B(job_.flip), shift});
    }
    each_item([&](int k, int at) {
      if (at < n_) keys[at] = keys_[k];
    });
    if constexpr (value_bytes<Value> > 0) move_values(static_cast<Value*>(job_.values[0]));
  }

 private:
  KILN_FN B rank(B key) const { return rank_of<Key>(key, B(job_.flip)); }

  template <class F>
  KILN_FN void each_item(F f) const {
    KILN_UNROLL
    for (int k = 0; k < most; ++k) {
      if (k >= items_) break;
      f(k, (warp_id() * items_ + k) * 32 + lane_id());
    }
  }

  /// Lanes past the end go to the last bin, where stability keeps them after every key.
  KILN_FN void sort_by(Digit<Key> digit) {
    const auto bin_of = [&](int k, int at) { return at < n_ ? digit(keys_[k]) : sort_radix - 1; };
    auto& bins = shared_.bins;
    bins.clear();
    __syncwarp();
    Ticket tickets[most];
    each_item([&](int k, int at) { tickets[k] = bins.draw(bin_of(k, at)); });
    __syncthreads();
    bins.lay_out(bins.size_of_bin());
    __syncthreads();
    u32 places[most];
    each_item([&](int k, int at) { places[k] = bins.own(bin_of(k, at)) + tickets[k].place(); });
    each_item([&](int k, int) {
      shared_.keys[places[k]] = keys_[k];
      shared_.origins[places[k]] = u16(origins_[k]);
    });
    __syncthreads();
    each_item([&](int k, int at) {
      keys_[k] = shared_.keys[at];
      origins_[k] = shared_.origins[at];
    });
  }

  template <class Value>
  KILN_FN void move_values(Value* values) const {
    Value held[most];
    each_item([&](int k, int at) { held[k] = at < n_ ? values[origins_[k]] : Value(); });
    __syncthreads();
    each_item([&](int k, int at) {
      if (at < n_) values[at] = held[k];
    });
  }

  const SortJob& job_;
  Shared& shared_;
  int n_;
  int items_;
  B keys_[most];
  u32 origins_[most];
};

template <class Key, class Value>
KILN_FN void sort_in_block(const SortJob& job) {
  __shared__ typename BlockSort<Key>::Shared shared;
  await_earlier_work();
  BlockSort<Key>(job, shared).template run<Value>();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
