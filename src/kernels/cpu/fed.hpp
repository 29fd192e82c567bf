// Lets the CPU skeletons serve a chain. The interpreter computes the chain's values a block at a
// time, and they are the inputs of a small row that was compiled ahead of time for the sink.
#pragma once

#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class E>
class Fed : public Row<E> {
  using Base = Row<E>;
  static constexpr int inputs = E::Inputs::size;

 public:
  struct alignas(line_bytes) Room {
    u64 columns[inputs][tuning::cpu_block];
  };

  /// The chain's operands end with the sink's own, and then one output or result. A fold may offer
  /// several of those; the others get no address.
  Fed(const Launch& launch, const void* packed)
      : Base{}, inclusive(launch.feed->inclusive), feed_(launch.feed), packed_(packed) {
    constexpr int own_words = 2 * E::Own::size;  // Each is an `Optional`.
    u64 words[sizeof this->operands / sizeof(u64)] = {};
    const u64* from = static_cast<const u64*>(packed) + feed_->sink_word;
    __builtin_memcpy(words + inputs, from, own_words * sizeof(u64));
    words[inputs + own_words + feed_->reading] = from[own_words];
    if constexpr (E::Outputs::size > 0 && E::Results::size > 0)
      words[inputs + own_words + 1] = from[own_words + 1];
    __builtin_memcpy(&this->operands, words, sizeof words);
  }

  /// Makes the inputs those of the block at `first`.
  KILN_FN void refill(i64 first, int count, Room& room) {
    const void* columns[inputs];
    feed_->fill(*feed_, packed_, first, count, room.columns, columns);
    point_at(columns, first, static_cast<typename E::Inputs*>(nullptr));
  }

  template <class F>
  KILN_FN void each_output(F f) const {
    Base::each_output([&](auto* data, auto member) KILN_INLINE {
      if (E::Outputs::size == 1 || data) f(data, member);
    });
  }
  template <class F>
  KILN_FN void each_result(F f) const {
    Base::each_result([&](auto* result, auto member) KILN_INLINE {
      if (result) f(result, member);
    });
  }

  bool inclusive;

 private:
  template <class... I>
  KILN_FN void point_at(const void* const* columns, i64 first, Members<I...>* /*inputs*/) {
    ((get<I::index>(this->operands) =
          as_if_from<const Stored<typename I::Type>>(columns[I::index], first)),
     ...);
  }

  const Feed* feed_;
  const void* packed_;
};

/// Feeds a chain's values to an exported fold, and offers all that can be read from it.
template <class F>
struct Folding : Expression {
  using Inputs = typename F::Arguments;
  using Fold = F;

  static KILN_FN void element(auto& sink, i64 i, auto... arguments) {
    sink.fold(F::term(i, arguments...));
  }
  static KILN_FN void finish(auto& sink, auto... fields) { sink.values = F::read(fields...); }
};

template <class F>
struct Reducing : Folding<F> {
  using Results = typename F::Readings;
};

template <class F>
struct Scanning : Folding<F> {
  using Own = typename F::Initial;
  using Outputs = typename F::Readings;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
