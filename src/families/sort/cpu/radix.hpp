// Stable radix sort, a byte at a time from the lowest. Each thread counts and then scatters its own
// stretch of the input, to places that follow those of the stretches before it.
#pragma once

#include "families/sort/key.hpp"
#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Collects each bin's elements into whole lines before writing them. Single elements sent to 256
/// places would evict one another from the cache.
template <class T>
class BinWriter {
  static constexpr u64 per_batch = 2 * line_bytes / sizeof(T);

 public:
  BinWriter(void* target, const u64* starts, bool streaming)
      : target_(static_cast<T*>(target)),
        starts_(starts),
        skew_(u64(target) / sizeof(T)),
        streaming_(streaming) {}

  KILN_FN void put(u32 bin, u64 place, T value) {
    const u64 slot = (place + skew_) % per_batch;
    batches_[bin][slot] = value;
    if (slot == per_batch - 1) flush(bin, place + 1, per_batch);
  }

  void finish(const u64* ends) {
    for (u32 bin = 0; bin < sort_radix; ++bin)
      flush(bin, ends[bin], (ends[bin] + skew_) % per_batch);
    finish_streaming();
  }

 private:
  /// Writes the first `filled` slots, which end at `end`, less any that belong to an earlier bin.
  void flush(u32 bin, u64 end, u64 filled) {
    const u64 count = lesser(filled, end - starts_[bin]);
    T* to = target_ + (end - count);
    if (count == per_batch && streaming_) {
      stream_line(to, batches_[bin]);
      stream_line(to + per_batch / 2, batches_[bin] + per_batch / 2);
    } else {
      __builtin_memcpy(to, batches_[bin] + (filled - count), count * sizeof(T));
    }
  }

  alignas(line_bytes) T batches_[sort_radix][per_batch];
  T* target_;
  const u64* starts_;
  u64 skew_;
  bool streaming_;
};

/// For an input that stays in the cache.
template <class T>
struct PlainWriter {
  T* target;

  PlainWriter(void* to, const u64* /*starts*/, bool /*streaming*/) : target(static_cast<T*>(to)) {}
  KILN_FN void put(u32 /*bin*/, u64 place, T value) const { target[place] = value; }
  void finish(const u64* /*ends*/) const {}
};

template <class Key, class Value, template <class> class Writer>
inline void scatter_stretch(const SortJob& job, int from, Digit<Key> digit, i64 begin, i64 end,
                            const u64* starts) {
  using B = KeyWord<Key>;
  using Payload = Choose<value_bytes<Value> == 0, u32, Value>;
  const bool streaming = job.n * i64(sizeof(B)) >= tuning::cpu_streaming_bytes / 8;
  const B* keys = static_cast<const B*>(job.keys[from]);
  Writer<B> key_writer(job.keys[1 - from], starts, streaming);
  Writer<Payload> value_writer(job.values[1 - from], starts, streaming);
  u64 places[sort_radix];
  __builtin_memcpy(places, starts, sizeof places);
  for (i64 first = begin; first < end; first += tuning::cpu_block) {
    const int count = int(lesser(end - first, i64(tuning::cpu_block)));
    u32 bins[tuning::cpu_block];
    for (int k = 0; k < count; ++k) bins[k] = digit(keys[first + k]);
    for (int k = 0; k < count; ++k) {
      const u64 place = places[bins[k]]++;
      key_writer.put(bins[k], place, keys[first + k]);
      if constexpr (value_bytes<Value> != 0) {
        value_writer.put(bins[k], place, static_cast<const Value*>(job.values[from])[first + k]);
      }
    }
  }
  key_writer.finish(places);
  if constexpr (value_bytes<Value> != 0) value_writer.finish(places);
}

/// Counts one digit of a stretch, and returns the bits in which its ranks differ from `reference`.
template <class Key, class B>
inline B count_stretch(const KeyWord<Key>* keys, i64 begin, i64 end, Digit<Key> digit, B reference,
                       u64* counts) {
  u64 halves[2][sort_radix] = {};  // Two, so that equal neighbours do not wait for each other.
  B differing = 0;
  for (i64 first = begin; first < end; first += tuning::cpu_block) {
    const int count = int(lesser(end - first, i64(tuning::cpu_block)));
    u32 bins[tuning::cpu_block];
    for (int k = 0; k < count; ++k) {
      bins[k] = digit(keys[first + k]);
      differing |= rank_of<Key>(keys[first + k], digit.flip) ^ reference;
    }
    for (int k = 0; k < count; ++k) ++halves[k % 2][bins[k]];
  }
  for (int bin = 0; bin < sort_radix; ++bin) counts[bin] = halves[0][bin] + halves[1][bin];
  return differing;
}

inline void counts_to_starts(u64 (*counts)[sort_radix], int stretches) {
  u64 next = 0;
  for (int bin = 0; bin < sort_radix; ++bin) {
    for (int s = 0; s < stretches; ++s) {
      const u64 count = counts[s][bin];
      counts[s][bin] = next;
      next += count;
    }
  }
}

template <class Key, class Value>
inline void radix_sort(const SortJob& job) {
  using B = Bits<Key>;
  auto* counts = static_cast<u64(*)[sort_radix]>(job.state);
  const auto each_stretch = [&](auto f) {
    parallel_for(job.threads, job.threads,
                 [&](i64 s) { f(s, job.n * s / job.threads, job.n * (s + 1) / job.threads); });
  };
  const B reference = rank_of<Key>(*static_cast<const KeyWord<Key>*>(job.keys[0]), B(job.flip));
  B differing = 0;
  int from = 0;
  for (int shift = 0; shift < int(8 * sizeof(Key)); shift += 8) {
    if (shift > 0 && u8(differing >> shift) == 0) continue;
    const Digit<Key> digit{B(job.flip), shift};
    each_stretch([&](i64 s, i64 begin, i64 end) {
      const B bits = count_stretch(static_cast<const KeyWord<Key>*>(job.keys[from]), begin, end,
                                   digit, reference, counts[s]);
      __atomic_fetch_or(&differing, bits, __ATOMIC_RELAXED);
    });
    if (u8(differing >> shift) == 0) continue;
    counts_to_starts(counts, job.threads);
    each_stretch([&](i64 s, i64 begin, i64 end) {
      if (job.n <= tuning::cpu_most_cached_keys)
        scatter_stretch<Key, Value, PlainWriter>(job, from, digit, begin, end, counts[s]);
      else scatter_stretch<Key, Value, BinWriter>(job, from, digit, begin, end, counts[s]);
    });
    from = 1 - from;
  }
  if (from == 0) return;
  each_stretch([&](i64, i64 begin, i64 end) {
    const auto copy = [&](void* const(&arrays)[2], i64 bytes) {
      __builtin_memcpy(static_cast<char*>(arrays[0]) + begin * bytes,
                       static_cast<char*>(arrays[1]) + begin * bytes, (end - begin) * bytes);
    };
    copy(job.keys, sizeof(Key));
    if (value_bytes<Value> != 0) copy(job.values, value_bytes<Value>);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
