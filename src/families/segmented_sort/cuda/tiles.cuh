// Sorts the segments that start in a block's stretch of the keys. A segment that ends soon after
// the stretch is finished here. A longer one is divided: its pieces are sorted, and left for
// merges.cuh.
//
// A block reads all its records before it writes any, so the sort may be in place.
#pragma once

#include "families/merge/cuda/team_search.cuh"
#include "families/segmented_sort/cuda/on_chip.cuh"
#include "families/segmented_sort/job.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Checks the offsets, and finds each tile's boundary with a warp.
KILN_FN void find_boundaries(const SegmentedJob& job) {
  await_earlier_work();
  const Segmenting& segments = job.segments;
  const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (const i64 tile = thread / 32; 0 < tile && tile <= job.tiles) {
    const i64 next = TeamSearch<32>()(1, segments.count, [&](i64 k) {
      return tile == job.tiles || segments[k] < tile * job.stretch;
    });
    const Boundary boundary{segments[next - 1], segments[next], next};
    if (lane_id() == 0) job.boundaries[tile] = boundary;
    if (lane_id() == 0 && is_divided(job, tile, boundary) && 0 <= boundary.begin &&
        boundary.end <= segments.n)
      atomicMax(&job.counts->passes,
                DividedSegment{boundary.begin, boundary.end, job.stretch}.passes());
  }
  bool is_bad = false;
  _Pragma("unroll 4")
  for (i64 k = thread; k <= segments.count; k += i64(gridDim.x) * blockDim.x)
    is_bad |= segments.is_bad(k);
  if (is_bad) *segments.fault = job.counts->has_bad_offsets = 1;
}

template <class R>
class SegmentSort {
  using Tile = SegmentTile<R>;
  static constexpr int threads = Tile::threads;
  static constexpr int items = Tile::items;

 public:
  /// One end of the tile, with the piece of a divided segment that lies inside it, if any.
  struct Edge {
    int place;  ///< In the tile.
    int piece_length;
    i64 next_segment;
    i64 origin;  ///< What the piece's indices count from.
    i64 shift;   ///< From a place of the piece to its place in its side.
    int side;
    int kept_end;  ///< Later places of the piece cannot be among the first k.
  };

  struct Shared {
    Tile tile;
    Edge edges[2];
  };

  KILN_FN SegmentSort(const SegmentedJob& job, Shared& shared)
      : job_(job),
        tile_(shared.tile),
        edges_(shared.edges),
        start_(i64(blockIdx.x) * job.stretch) {}

  KILN_FN void run() {
    tile_.heads.clear();
    if (has_bad_offsets()) return;
    if (threadIdx.x < 2) find_edge(threadIdx.x);
    __syncthreads();
    first_ = edges_[0].place;
    last_ = edges_[1].place;
    const bool is_lossy = load();
    const bool has_long = __syncthreads_or(mark_heads());
    tile_.heads.index();
    is_tracked_ = __syncthreads_or(is_lossy) || job_.value_bytes > 0;
    if (is_tracked_) tile_.template sort<true>(first_, last_, !has_long);
    else tile_.template sort<false>(first_, last_, !has_long);

    if (job_.k == 0 || edges_[0].piece_length + edges_[1].piece_length > 0) write_in_order();
    if (job_.k > 0) write_first_k();
  }

 private:
  KILN_FN bool has_bad_offsets() const {
    if (job_.boundaries) return job_.counts->has_bad_offsets;
    if (!job_.segments.offsets) return false;
    bool is_bad = false;
    for (i64 k = threadIdx.x; k <= job_.segments.count; k += threads)
      is_bad |= job_.segments.is_bad(k);
    if (is_bad) *job_.segments.fault = 1;
    return __syncthreads_or(is_bad);
  }

  /// A segment that covers the whole tile counts as the piece of the first edge.
  KILN_FN void find_edge(int which) const {
    const i64 tile = i64(blockIdx.x) + which;
    const Boundary boundary = boundary_of(job_, tile);
    Edge edge{int(greater(boundary.end - start_, i64(0))), 0, boundary.next, 0, 0, 0, 0};
    if (is_divided(job_, tile, boundary)) {
      const DividedSegment segment{boundary.begin, boundary.end, job_.stretch};
      const i64 piece = blockIdx.x - segment.first_tile;
      const int begin = int(segment.start(piece) - start_);
      const int length = int(segment.start(piece + 1) - segment.start(piece));
      edge.place = which * job_.stretch;
      edge.piece_length = which == 0 || piece == 0 ? length : 0;
      edge.origin = job_.segments.origin(boundary.begin);
      edge.shift = segment.run_place(job_, piece) - begin;
      edge.side = segment.passes() % 2;
      edge.kept_end = begin + int(job_.k > 0 ? lesser(job_.k, i64(length)) : length);
    }
    edges_[which] = edge;
  }

  template <class F>
  KILN_FN void each_place(F f) const {
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const int place = k * threads + threadIdx.x;
      if (first_ <= place && place < last_) f(k, place);
    }
  }

  /// Gives whether one of this thread's keys cannot be told from its rank.
  KILN_FN bool load() const {
    bool is_lossy = false;
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
      const Word* keys = static_cast<const Word*>(job_.from.keys) + start_;
      Word held[items] = {};
      each_place([&](int k, int place) { held[k] = keys[place]; });
      KILN_UNROLL
      for (int k = 0; k < items; ++k) {
        tile_.ranks[k * threads + threadIdx.x] = ranking.rank(held[k]);
        is_lossy |= ranking.loses(held[k]);
      }
    });
    return is_lossy;
  }

  /// Gives whether one of this thread's segments is too long for counting.
  KILN_FN bool mark_heads() const {
    if (threadIdx.x < 2) tile_.heads.set(edges_[threadIdx.x].place);
    bool has_long = edges_[0].piece_length > tuning::most_counted_segment;
    for (i64 s = edges_[0].next_segment + threadIdx.x; s < edges_[1].next_segment; s += threads) {
      const i64 begin = job_.segments[s];
      tile_.heads.set(int(begin - start_));
      has_long |= job_.segments[s + 1] - begin > tuning::most_counted_segment;
    }
    return has_long;
  }

  KILN_FN u64 value_of(int source, i64 origin) const {
    return job_.from.values ? word_at(job_.from.values, job_.value_bytes, start_ + source)
                            : start_ + source - origin;
  }

  /// Writes the pieces to their sides, and unless only k are wanted, all else to the output.
  KILN_FN void write_in_order() const {
    const int whole_begin = first_ + edges_[0].piece_length;
    const int whole_end = last_ - edges_[1].piece_length;
    const auto write = [&]<class Word>(void* Records::* array, const Word(&held)[items]) {
      const auto target = [&](const Edge& edge) {
        return static_cast<Word*>(edge.side ? job_.sides[1].*array : job_.sides[0].*array) +
               edge.shift;
      };
      if (job_.k == 0 && job_.to.*array) {
        Word* out = static_cast<Word*>(job_.to.*array) + start_;
        each_place([&](int k, int place) {
          if (whole_begin <= place && place < whole_end) out[place] = held[k];
        });
      }
      _Pragma("unroll 1")
      for (int which = 0; which < 2; ++which) {
        if (edges_[which].piece_length == 0) continue;
        Word* out = target(edges_[which]);
        const int begin = which == 0 ? first_ : whole_end;
        const int end = edges_[which].kept_end;
        each_place([&](int k, int place) {
          if (begin <= place && place < end) out[place] = held[k];
        });
      }
    };
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
      const Word* keys = static_cast<const Word*>(job_.from.keys) + start_;
      Word held[items];
      each_place([&](int k, int place) {
        const R rank = tile_.ranks[place];
        held[k] = is_tracked_ && ranking.is_shared(rank) ? keys[tile_.sources[place]]
                                                         : Word(ranking.key(rank));
      });
      if (is_tracked_) __syncthreads();
      write(&Records::keys, held);
    });
    with_value_word(job_.value_bytes, [&]<class Word>(Word) {
      Word held[items];
      if (job_.from.values) {
        const Word* values = static_cast<const Word*>(job_.from.values) + start_;
        each_place([&](int k, int place) { held[k] = values[tile_.sources[place]]; });
      } else {
        each_place([&](int k, int place) {
          const i64 origin = place < whole_begin
                                 ? edges_[0].origin
                                 : job_.segments.origin(start_ + tile_.heads.begin_of(place));
          held[k] = Word(start_ + tile_.sources[place] - origin);
        });
      }
      __syncthreads();
      write(&Records::values, held);
    });
  }

  /// Fills the k places of each segment that starts here, but for those that a merge will.
  KILN_FN void write_first_k() const {
    const i64 first_segment = edges_[0].next_segment;
    const i64 count = (edges_[1].next_segment - first_segment) * job_.k;
    const RankedKeys<R> keys(job_.from.keys, job_.order, start_);
    for (i64 slot = threadIdx.x; slot < count; slot += threads) {
      const i64 segment = count >> 32 ? slot / job_.k : u32(slot) / u32(job_.k);
      const i64 begin = job_.segments[first_segment + segment];
      const i64 end = job_.segments[first_segment + segment + 1];
      const i64 at = begin + slot - segment * job_.k;
      u64 key = last_key(job_.order);
      u64 value = ~u64(0);
      if (at < end) {
        if (end - start_ > last_) continue;
        const R rank = tile_.ranks[at - start_];
        const int source = tile_.sources[at - start_];
        key = keys.ranking.is_shared(rank) ? keys.key(source) : keys.ranking.key(rank);
        value = value_of(source, job_.segments.origin(begin));
      }
      if (job_.to.keys)
        set_word(job_.to.keys, job_.order.bytes, first_segment * job_.k + slot, key);
      static_cast<u64*>(job_.to.values)[first_segment * job_.k + slot] = value;
    }
  }

  const SegmentedJob& job_;
  Tile& tile_;
  Edge* edges_;
  i64 start_;  ///< The key at place 0.
  int first_ = 0;
  int last_ = 0;
  bool is_tracked_ = false;
};

template <class R>
KILN_FN void sort_segment_tiles(const SegmentedJob& job) {
  __shared__ typename SegmentSort<R>::Shared shared;
  await_earlier_work();
  SegmentSort<R>(job, shared).run();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
