// Gives a batch with equal keys the result of inserting its pairs one by one: the last value stays
// in an assignment, and the first in an insert that keeps. Both back ends run this code.
//
// Threads claim slots in any order, and log the keys that may have the wrong value. A batch of new,
// distinct keys leaves an empty log and needs nothing more. Otherwise four phases follow, each of
// them parallel. They group the log by key in a table of `cells`, look every pair of the batch up
// there, and store the winning values. An insert that keeps logs each key that it finds present, so
// a key was new if the batch holds it more often than the log.
#pragma once

#include "families/hash/batch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_SHARED_FN u64 cells_for(u64 logged) { return logged + logged / 2 + 1; }

template <class Table, class Memory>
class Settling {
  using Word = typename Table::Word;

 public:
  enum Phase : u8 { clear, group, rank, store, phases };

  /// The job's batch has fewer than 2^31 pairs, and all of them have been inserted.
  KILN_FN Settling(const HashJob& job, u32 logged)
      : job_(job),
        n_(u32(batch_size(job))),
        logged_(lesser(logged, job.repeats.room)),
        cells_(u32(cells_for(logged_))) {}

  KILN_FN u32 items(int phase) const {
    return phase == clear ? cells_ : phase == rank ? n_ : logged_;
  }

  /// A phase may start when all items of the one before are done.
  KILN_FN void run(int phase, u32 item) const {
    if (phase == clear) job_.repeats.cells[item] = 0;
    else if (phase == group) enter(item);
    else if (phase == rank) compete(n_ - item);
    else store_winner(log()[item]);
  }

 private:
  KILN_FN Repeat<Word>* log() const { return static_cast<Repeat<Word>*>(job_.repeats.log); }
  KILN_FN bool keeps() const { return job_.merge == Merge::keep; }
  /// The pair of the highest rank wins. Ranks count from 1.
  KILN_FN i64 pair_of(u32 rank) const { return keeps() ? n_ - rank : rank - 1; }

  /// A cell holds 1 + the place in the log of the repeat that stands for its key. With a `claim`,
  /// that takes the first free cell. Null if the key has no cell.
  KILN_FN Repeat<Word>* find(Word key, u32 claim = 0) const {
    for (u32 at = Murmur::of(key ^ job_.table.salt, cells_).home;;
         at = at + 1 < cells_ ? at + 1 : 0) {
      u32* cell = job_.repeats.cells + at;
      u32 held = Memory::load(cell);
      if (held == 0 && claim == 0) return nullptr;
      if (held == 0) held = Memory::replace(cell, 0U, claim) ? claim : Memory::load(cell);
      if (held == claim || Memory::load(&log()[held - 1].key) == key) return log() + held - 1;
    }
  }

  KILN_FN void enter(u32 place) const {
    Repeat<Word>* repeat = find(Memory::load(&log()[place].key), place + 1);
    if (keeps()) Memory::count(&repeat->balance, 1);
  }

  /// The highest ranks come first, so that most pairs of a frequent key need only read.
  KILN_FN void compete(u32 rank) const {
    Repeat<Word>* repeat = find(Batch<Word>{job_}.key(pair_of(rank)));
    if (!repeat) return;
    if (Memory::load(&repeat->best_rank) < rank) Memory::raise(&repeat->best_rank, rank);
    if (keeps()) Memory::count(&repeat->balance, ~0U);
  }

  KILN_FN void store_winner(const Repeat<Word>& repeat) const {
    const u32 rank = Memory::load(&repeat.best_rank);
    if (rank == 0 || (keeps() && Memory::load(&repeat.balance) == 0)) return;
    const Slot<Word> winner = Batch<Word>{job_}.given(pair_of(rank));
    const auto found = Table(job_.table).template search<true>(winner.key);
    if (found.present) Memory::store(&found.slot->value, winner.value);
  }

  const HashJob& job_;
  u32 n_;
  u32 logged_;
  u32 cells_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
