// Sorts the segments that start in a block's stretch of the keys. A segment that ends soon after
// the stretch is finished here. A longer one is divided: its pieces are sorted, and left for
// merges.cuh.
//
// A block reads all its records before it writes any, so the sort may be in place.
#pragma once

#include "families/segmented_sort/cuda/on_chip.cuh"
#include "families/segmented_sort/job.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
class SegmentSort {
  using Tile = SegmentTile<R>;
  static constexpr int threads = Tile::threads;
  static constexpr int items = Tile::items;

 public:
  /// One end of the tile.
  struct Edge {
    int place;
    int whole_place;  ///< Where the segments that are not divided start, or end.
    i64 next_segment;
  };

  /// The piece of a divided segment at one edge, as far as it can be among the first k.
  struct Piece {
    int begin;
    int end;
    i64 origin;  ///< What its indices count from.
    i64 shift;   ///< From its places in the tile to those in its side.
    int side;
  };

  struct Shared {
    Tile tile;
    Edge edges[2];
    Piece pieces[2];
  };

  KILN_FN SegmentSort(const SegmentedJob& job, Shared& shared)
      : job_(job),
        tile_(shared.tile),
        edges_(shared.edges),
        pieces_(shared.pieces),
        start_(i64(blockIdx.x) * job.stretch) {}

  KILN_FN void run(bool has_bad_offsets) const {
    tile_.clear();
    if (threadIdx.x < 2) find_edge(threadIdx.x);
    __syncthreads();
    if (has_bad_offsets) return;
    if (job_.segments.offsets)
      prefetch_range(job_.segments.offsets, edges_[0].next_segment * job_.segments.offset_bytes,
                     edges_[1].next_segment * job_.segments.offset_bytes);
    const bool has_lossy_key = load_ranks();
    mark_heads();
    const bool is_lossy = __syncthreads_or(has_lossy_key);
    tile_.heads.index();
    __syncthreads();
    const bool is_narrow = sizeof(R) == 4 && job_.order.bytes < 4;
    if (!is_narrow && (is_lossy || job_.value_bytes > 0))
      tile_.template sort<true>(edges_[0].place, edges_[1].place);
    else tile_.template sort<false>(edges_[0].place, edges_[1].place);
    if (is_narrow) tile_.part_narrow(edges_[0].place, edges_[1].place);

    if (job_.k > 0) write_first_k(is_lossy);
    if (job_.k > 0 && pieces_[0].end == 0 && pieces_[1].end == 0) return;
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
      if (ranking.sign != 0 && is_lossy) move<Word>(&Records::keys);
      else
        write<Word>(&Records::keys,
                    [&](int place, int) { return Word(ranking.key(tile_.ranks[place])); });
    });
    if (job_.from.values)
      with_value_word(job_.value_bytes, [&]<class Word>(Word) { move<Word>(&Records::values); });
    else if (job_.value_bytes > 0) write_indices();
  }

 private:
  /// A segment that covers the whole tile counts as the piece of the first edge.
  KILN_FN void find_edge(int which) const {
    const i64 tile = i64(blockIdx.x) + which;
    const Boundary boundary = boundary_of(job_, tile);
    const int end = int(greater(boundary.end - start_, i64(0)));
    edges_[which] = {end, end, boundary.next};
    pieces_[which] = {};
    if (!is_divided(job_, tile, boundary)) return;
    const DividedSegment segment{boundary.begin, boundary.end, job_.stretch};
    const i64 piece = blockIdx.x - segment.first_tile;
    const int begin = int(segment.start(piece) - start_);
    const i64 length = segment.start(piece + 1) - segment.start(piece);
    edges_[which] = {which * job_.stretch, which == 0 ? begin + int(length) : begin, boundary.next};
    if (which == 1 && piece > 0) return;
    pieces_[which] = {begin, begin + int(job_.k > 0 ? lesser(job_.k, length) : length),
                      job_.segments.origin(boundary.begin), segment.run_place(job_, piece) - begin,
                      segment.passes() % 2};
  }

  /// Calls f(place, word) for this thread's places in the tile, with all their loads in flight at
  /// once.
  template <class Word, class F>
  KILN_FN void load(const void* array, F f) const {
    const int first = edges_[0].place + threadIdx.x;
    const int left = edges_[1].place - first;
    const Word* words = static_cast<const Word*>(array) + start_ + first;
    Word held[items];
    KILN_UNROLL
    for (int k = 0; k < items; ++k) held[k] = k * threads < left ? words[k * threads] : 0;
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k * threads < left) f(first + k * threads, held[k]);
    }
  }

  /// Gives whether one of this thread's keys cannot be told from its rank.
  KILN_FN bool load_ranks() const {
    bool is_lossy = false;
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
      load<Word>(job_.from.keys, [&](int place, Word key) {
        if constexpr (sizeof(Word) < 4) tile_.put_narrow(place, ranking.rank(key));
        else tile_.ranks[place] = ranking.rank(key);
        is_lossy |= ranking.loses(key);
      });
    });
    return is_lossy;
  }

  KILN_FN void mark_heads() const {
    if (threadIdx.x < 2) tile_.heads.set(edges_[threadIdx.x].place);
    _Pragma("unroll 2")
    for (i64 s = edges_[0].next_segment + threadIdx.x; s < edges_[1].next_segment; s += threads)
      tile_.heads.set(int(job_.segments[s] - start_));
  }

  /// Writes the pieces to their sides, and unless only k are wanted, all else to the output.
  /// `word_at(place, part)` gives an element of piece 0 or 1, or of part 2, the rest.
  template <class Word, class F>
  KILN_FN void write(void* Records::* array, F word_at) const {
    _Pragma("unroll 1")
    for (int part = 0; part < (job_.k == 0 && job_.to.*array ? 3 : 2); ++part) {
      const Piece& piece = pieces_[part % 2];
      const bool is_piece = part < 2;
      Word* out =
          is_piece ? static_cast<Word*>(piece.side ? job_.sides[1].*array : job_.sides[0].*array) +
                         piece.shift
                   : static_cast<Word*>(job_.to.*array) + start_;
      const int end = is_piece ? piece.end : edges_[1].whole_place;
      _Pragma("unroll 2")
      for (int place = (is_piece ? piece.begin : edges_[0].whole_place) + threadIdx.x; place < end;
           place += threads)
        out[place] = word_at(place, part);
    }
  }

  /// Writes an array of the records in their sorted order.
  template <class Word>
  KILN_FN void move(void* Records::* array) const {
    Word* staged = reinterpret_cast<Word*>(tile_.staged);
    __syncthreads();
    load<Word>(job_.from.*array, [&](int place, Word word) { staged[place] = word; });
    __syncthreads();
    write<Word>(array, [&](int place, int) { return staged[tile_.sources[place]]; });
  }

  KILN_FN void write_indices() const {
    write<i64>(&Records::values, [&](int place, int part) {
      const int source = tile_.sources[place];
      if (job_.segments.offsets) return start_ + source;
      return part < 2 ? start_ + source - pieces_[part].origin
                      : source - tile_.heads.begin_of(place);
    });
  }

  /// Fills the k places of each segment that starts here, but for those that a merge will.
  KILN_FN void write_first_k(bool is_lossy) const {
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
        if (end - start_ > edges_[1].place) continue;
        const int source = tile_.sources[at - start_];
        key = is_lossy ? keys.key(source) : keys.ranking.key(tile_.ranks[at - start_]);
        value = job_.from.values ? static_cast<const u64*>(job_.from.values)[start_ + source]
                                 : start_ + source - job_.segments.origin(begin);
      }
      if (job_.to.keys)
        set_word(job_.to.keys, job_.order.bytes, first_segment * job_.k + slot, key);
      static_cast<u64*>(job_.to.values)[first_segment * job_.k + slot] = value;
    }
  }

  const SegmentedJob& job_;
  Tile& tile_;
  Edge* edges_;
  Piece* pieces_;
  i64 start_;  ///< The key at place 0.
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
