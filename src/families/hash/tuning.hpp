// The sizes and thresholds of hash tables.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int hash_threads = 256;
/// The more keys are in flight, the more of them fight for a slot.
constexpr int insert_blocks_per_sm = 4;
/// After waiting so often for a slot, a bounded insert asks whether the table is full.
constexpr u32 hash_patience = 8;
/// From so many finds on, lanes read a bucket of 64 bytes or more together.
constexpr i64 least_finds_together = 1 << 16;
/// A thread of a find takes a further key for every so many of the batch, up to the most.
constexpr u64 finds_per_step = 1 << 19;
constexpr u64 most_find_steps = 4;
/// One block takes a whole insert of so few pairs, if the table has no more bytes than this. A
/// shorter batch still gets a thread for every so many slots.
constexpr int on_chip_threads = 1024;
constexpr u64 on_chip_table_bytes = 46 * 1024;
constexpr u64 on_chip_slots_per_thread = 4;
/// A large insert builds the table in windows of 32 KB; six fill an SM's shared memory.
KILN_SHARED_FN int window_buckets(int bucket_bytes) { return 32 * 1024 / bucket_bytes; }
constexpr int build_threads = 256;
/// It first sorts its batch by so many bits at most in each pass, and 32 KB in each block.
constexpr int partition_bits = 8;
KILN_SHARED_FN int partition_size(int slot_bytes) { return 32 * 1024 / slot_bytes; }
constexpr int partition_threads = 512;
/// That pays from this many keys on, if the batch has one for every so many bytes of the table.
constexpr u64 build_least_keys = 4'000'000;
constexpr u64 build_most_bytes_per_key = 64;
constexpr int settle_blocks_per_sm = 8;
/// In deciding among equal keys, a phase is cut into so many pieces for each block.
constexpr u32 settled_pieces_per_block = 4;
/// An insert takes a longer batch in pieces: ranks in a piece have 32 bits, and its scratch grows
/// with it. Only a build gains from the larger pieces.
constexpr u64 most_built_keys = u64(1) << 30;
constexpr u64 most_inserted_keys = u64(1) << 24;
constexpr u64 least_inserted_keys = u64(1) << 16;
/// From this many keys on, a batch is combined on the chip first, and its distinct keys are
/// counted.
constexpr u64 least_grouped_keys = 4096;
/// Double hashing starts with this many steps among this many buckets: a page of 32-bit pairs.
constexpr u32 hash_near_steps = 8;
constexpr u32 hash_near_buckets = 128;
/// Keys that a CPU thread probes in one round, and how many of their buckets are on their way.
constexpr int hash_group = 1024;
constexpr int hash_ahead = 64;
/// A table of at most so many bytes is probed a key at a time.
constexpr u64 cpu_cached_table_bytes = 1 << 20;
/// Threads that change a table take locked instructions, and lines from one another. So fewer keys
/// than this are left to one.
constexpr i64 cpu_least_shared_change = 1 << 16;
/// CPU threads take a batch in slices until a key repeats. The first are short, since they are the
/// ones to find that a batch only updates.
constexpr i64 least_hash_slice = 256;
constexpr i64 most_hash_slice = 32768;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
