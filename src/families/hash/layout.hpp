// A hash table and the work on it, as the host hands them to the kernels.
#pragma once

#include "kernels/abi.hpp"

namespace kiln::abi {

/// L2 serves one line at a time, so the words that every block updates each have their own.
struct HashCounts {
  u64 size;
  u64 apart_from_size[15];
  u64 used;  ///< Slots that are not empty: entries and erased markers.
  u64 apart_from_used[15];
  u64 blocks;   ///< Zero between inserts: see cuda/settle.cuh.
  u32 repeats;  ///< The length of `HashRepeats::log`. Zero between inserts.
  u32 rounds;   ///< Of inserts on a GPU that have met repeats.
  u32 retired;  ///< Not zero once the table has moved to other memory.
};

struct HashTable {
  void* slots;  ///< The buckets, then one slot for each of the two keys that serve as markers.
  HashCounts* counts;
  u32 buckets;  ///< A prime that leaves 3 when divided by 4.
  /// Mixed into each key before it is hashed. Two tables with one salt would list their keys in
  /// the same order, and copying in that order piles them up in a few buckets.
  u32 salt;
};

/// Slots beyond a table's buckets, for the two keys that serve as markers.
constexpr u32 marker_slots = 2;

enum class HashStep : u8 { insert, combine, find, erase, extract, partition, build, settle };
enum class Merge : u8 { assign, keep, sum, min, max };

/// The type of a table's values.
struct Number {
  u8 bytes;
  bool is_float;
  bool is_signed;
};

/// A batch on a GPU, sorted by home bucket: see families/hash/cuda/build.cuh.
struct HashParts {
  void* entries;  ///< Slots, `room` of them for each part.
  u64* counts;
  i64 room;
  i32 shift;  ///< From a home bucket to its part.
  i32 count;
};

/// The scratch with which an insert decides among equal keys: see repeats.hpp.
struct HashRepeats {
  struct Progress {
    u32 is_needed;
    u32 length;  ///< Of the log.
    u32 tickets;
    u32 finished;
  }* progress;
  void* log;  ///< Null if the order of the batch does not matter, or is kept anyway.
  u32* cells;
  u32 room;  ///< In the log.
  /// An insert logs each key that it finds present. If not, it assigns, and a later check logs
  /// the pairs whose values did not stay.
  bool logs_present;
};

struct HashJob {
  HashTable table;
  void* keys;
  void* values;
  bool* found;
  const void* old_slots;  ///< If set, a table whose entries stand in for `keys` and `values`.
  HashParts from;         ///< If set, they do likewise.
  HashParts to;
  HashRepeats repeats;
  u64* tally;       ///< Rejected keys of a bounded insert; entries written by an extract.
  u32* fault;       ///< If set, a bounded insert raises it for a key that it rejects.
  const u32* skip;  ///< If set and not zero, the launch does nothing.
  i64 n;
  const i64* length;  ///< If set, a count on the device that shortens the batch,
  i64 offset;         ///< of which so many keys come before this job's.
  u64 limit;          ///< If not zero, insert no key that would take the size past it.
  u64 constant;  ///< What `find` gives for an absent key; what is inserted if `values` is null.
  i32 threads;
  HashStep step;
  Merge merge;
  Number number;
  u8 key_bytes;
};

}  // namespace kiln::abi
