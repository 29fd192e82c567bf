// Stable stream compaction in one pass. A thread packs what its tile keeps into a buffer, waits for
// the count before the tile, and copies the buffer out. Earlier tiles have been read by then, so an
// output may be an input.
#pragma once

#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Appends what a block keeps to `out`, and gives their number. It may write beyond them, as far
/// as a whole block would reach.
template <class Row, class Out>
KILN_FN int pack_block(const Row& block, i64 first, int count, Out* out) {
  int kept = 0;
#ifdef __AVX512F__
  if constexpr (Out::size == 1 && sizeof(Out) >= 4) {
    constexpr int lanes = 64 / sizeof(Out);
    using Word = Unsigned<sizeof(Out)>;
    using Words = Vector<Word, lanes>;
    Word values[tuning::cpu_block];
    Word keeps[tuning::cpu_block + lanes];
    each_element(block, first, count, [&](i64 group, int lane, auto element) KILN_INLINE {
      values[group + lane] = bit_cast<Word>(get<0>(element.values));
      keeps[group + lane] = Word(0) - Word(bool(element.kept));
    });
    store_vector(keeps + count, Words{});
    for (int k = 0; k < count; k += lanes) {
      const auto keep = load_vector<Words>(keeps + k);
      auto packed = load_vector<Words>(values + k);
      u32 mask = 0;
      if constexpr (lanes == 16)
        asm("vpmovd2m %2, %%k1; vpcompressd %0, %0%{%%k1%}; kmovw %%k1, %1"
            : "+v"(packed), "=r"(mask)
            : "v"(keep)
            : "k1");
      else
        asm("vpmovq2m %2, %%k1; vpcompressq %0, %0%{%%k1%}; kmovw %%k1, %1"
            : "+v"(packed), "=r"(mask)
            : "v"(keep)
            : "k1");
      __builtin_memcpy(static_cast<void*>(out + kept), &packed, sizeof packed);
      kept += __builtin_popcount(mask);
    }
    return kept;
  }
#endif
  for (int k = 0; k < count; ++k) {
    auto element = block.element(first + k);  // If const, g++ 12 packs it into one word.
    out[kept] = element.values;
    kept += element.kept;
  }
  return kept;
}

template <class Row>
inline void select(const Launch& launch, Row row) {
  constexpr int size = tuning::cpu_tile(Row::shape.stored);
  row.resolve();
  LookBack<Add<i64>> chain(0);
  chain.run(launch.threads, divide_up(launch.n, size), [&](i64 tile) {
    alignas(line_bytes) typename Row::Out out[size];
    int kept = 0;
    each_block(row, tile * size, lesser(launch.n, (tile + 1) * size),
               [&](const auto& block, i64 first, int count)
                   KILN_INLINE { kept += pack_block(block, first, count, out + kept); });
    store(row, chain.prefix(tile, kept), kept, out, launch.streaming);
  });
  store_results(row, tuple(chain.total()));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
