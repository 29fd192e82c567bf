#include "families/hash/host/storage.hpp"

#include <bit>
#include <climits>

#include "families/hash/repeats.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

bool is_odd_prime(std::uint64_t odd) {
  for (std::uint64_t divisor = 3; divisor * divisor <= odd; divisor += 2) {
    if (odd % divisor == 0) return false;
  }
  return true;
}

/// The least prime from `wanted` on that leaves 3 when divided by 4: see families/hash/probing.hpp.
abi::u32 bucket_count(std::uint64_t wanted) {
  constexpr std::uint64_t most = 4'294'967'279;  // With its extra steps, a sequence fits 32 bits.
  if (wanted > most)
    fail("a hash table has at most ", most, " buckets, and this one needs ", wanted,
         "; split the data");
  std::uint64_t count = std::max<std::uint64_t>(wanted, 7) | 3;
  while (!is_odd_prime(count)) count += 4;
  return static_cast<abi::u32>(count);
}

std::size_t traffic_of(const abi::HashJob& job) {
  const bool only_reads = job.step == abi::HashStep::find || job.step == abi::HashStep::extract;
  return only_reads ? 128 * job.n : job.n < tuning::cpu_least_shared_change ? 0 : 32 * job.n;
}

/// The room that the log of repeats needs. One CPU thread keeps the order itself, and several stop
/// logging after the slices that they have begun.
std::size_t most_repeats(const QueueState& queue, const abi::HashJob& job) {
  const bool picks_one = job.merge == abi::Merge::assign || job.merge == abi::Merge::keep;
  if (!picks_one || job.values == nullptr) return 0;
  if (queue.gpu() != nullptr) return job.n;
  return job.threads == 1 ? 0 : std::min(job.n, job.threads * tuning::most_hash_slice);
}

}  // namespace

HashStorage::HashStorage(QueueState& queue, const Kernel& kernel, std::size_t slots, abi::u32 salt)
    : kernel_(kernel), slot_bytes_(std::string_view(kernel.type) == "u32" ? 8 : 16) {
  layout_.buckets = bucket_count(blocks_for(slots, kernel.code.size));
  layout_.salt = salt;
  slots_ = Buffer(this->slots() + abi::marker_slots, slot_bytes_, queue.device());
  counts_ = Buffer(1, sizeof(abi::HashCounts), queue.device());
  layout_.slots = slots_.data();
  layout_.counts = static_cast<abi::HashCounts*>(counts_.data());
  clear(queue);
}

abi::HashCounts HashStorage::read_counts(QueueState& queue) const {
  return read_back(queue, layout_.counts);
}

void HashStorage::clear(QueueState& queue) const {
  if (queue.gpu() != nullptr) {
    const auto whole = [](const Buffer& buffer, abi::u8 value) {
      return skeleton::SetBytes{static_cast<abi::u8*>(buffer.data()), abi::i64(buffer.bytes()),
                                value};
    };
    return run_step(queue, blocks_for(std::max(slots_.bytes(), counts_.bytes()), 16),
                    skeleton::SetTwoRanges{whole(slots_, 0xff), whole(counts_, 0)});
  }
  set_bytes(queue, slots_.data(), 0xff, slots_.bytes());
  set_bytes(queue, counts_.data(), 0, counts_.bytes());
}

void HashStorage::run(QueueState& queue, abi::HashJob job) const {
  if (job.n == 0) return;
  job.table = layout_;
  if (queue.gpu() == nullptr) {
    queue.on_cpu([job, entry = kernel_.code.cpu[cpu_isa()]] {
      abi::HashJob now = job;
      now.n = skeleton::batch_size(job);
      now.length = nullptr;
      if (now.n == 0) return;
      // An insert's scratch is for the threads that there were when it was queued.
      now.threads = std::min(threads_for(traffic_of(job)), job.threads > 0 ? job.threads : INT_MAX);
      entry(&now, nullptr);
    });
    return;
  }
  launch_step(queue, job, 1);
}

void HashStorage::launch_step(QueueState& queue, const abi::HashJob& job, std::size_t parts) const {
  launch(queue, kernel_, pass_of(job, parts, slot_bytes_), job);
}

/// Wider slots than the batch's pairs would take more scratch than twice the batch.
bool HashStorage::pays_to_build(const QueueState& queue, const abi::HashJob& job) const {
  const auto n = static_cast<std::size_t>(job.n);
  return queue.gpu() != nullptr && job.values != nullptr &&
         slot_bytes_ == std::size_t{job.key_bytes} + job.number.bytes &&
         n >= tuning::build_least_keys && slots_.bytes() <= tuning::build_most_bytes_per_key * n;
}

bool HashStorage::inserts_on_chip(const QueueState& queue, std::size_t n) const {
  return queue.gpu() != nullptr && fits_chip(n, slots(), slot_bytes_);
}

void HashStorage::insert(QueueState& queue, abi::HashJob job) const {
  if (inserts_on_chip(queue, job.n)) {
    job.table = layout_;
    return launch(queue, kernel_, on_chip_pass(job.n, slots(), slot_bytes_), job);
  }
  auto most =
      abi::i64(pays_to_build(queue, job) ? tuning::most_built_keys : tuning::most_inserted_keys);
  for (abi::i64 left = job.n; left > 0;) {
    job.n = abi::i64(blocks_for(left, blocks_for(left, most)));
    if (!insert_piece(queue, job)) {
      most = job.n / 2;
      continue;
    }
    left -= job.n;
    job.offset += job.n;
    job.keys = static_cast<char*>(job.keys) + job.n * job.key_bytes;
    if (job.values != nullptr)
      job.values = static_cast<char*>(job.values) + job.n * job.number.bytes;
  }
}

// The scratch holds the progress and the log of repeats. Then comes room that a build uses first,
// and the cells of the repeats afterwards.
bool HashStorage::insert_piece(QueueState& queue, abi::HashJob job) const {
  const auto n = static_cast<std::size_t>(job.n);
  job.threads = most_threads_for(traffic_of(job));
  const bool builds = pays_to_build(queue, job);
  const std::size_t logged = most_repeats(queue, job);
  const std::size_t repeat_bytes =
      is_packed() ? sizeof(skeleton::Repeat<abi::u32>) : sizeof(skeleton::Repeat<abi::u64>);
  const std::size_t rest_at = 256 + blocks_for(logged * repeat_bytes, 256) * 256;
  const std::size_t rest = std::max(builds ? 2 * n * slot_bytes_ / 256 * 256 : 0,
                                    skeleton::cells_for(logged) * sizeof(abi::u32));
  std::shared_ptr<char> scratch;
  try {
    if (builds || logged > 0) scratch = queue.scratch(Area::work, rest_at + rest);
  } catch (const Error&) {
    if (n <= tuning::least_inserted_keys) throw;
    return false;
  }
  if (logged > 0) {
    job.repeats = {reinterpret_cast<abi::HashRepeats::Progress*>(scratch.get()),
                   scratch.get() + 256, reinterpret_cast<abi::u32*>(scratch.get() + rest_at),
                   abi::u32(logged), queue.gpu() == nullptr || job.merge == abi::Merge::keep};
  }
  if (!builds) {
    run(queue, job);
    return true;
  }
  if (job.limit != 0) {
    // A build cannot keep to a limit, so the device picks it only if the whole batch fits.
    auto* verdict = reinterpret_cast<abi::u32*>(scratch.get() + 128);
    run_step(queue, 1, skeleton::CompareWithLimit{&layout_.counts->size, n, job.limit, verdict});
    job.skip = verdict;
    run(queue, job);
    job.skip = verdict + 1;
    job.limit = 0;
  }
  build(queue, job, scratch.get() + rest_at);
  return true;
}

void HashStorage::build(QueueState& queue, abi::HashJob job, char* scratch) const {
  const int window_shift =
      std::countr_zero(unsigned(tuning::window_buckets(int(slot_bytes_) * kernel_.code.size)));
  const auto parts_at = [&](int shift) {
    return blocks_for(layout_.buckets, std::size_t{1} << shift);
  };
  const std::size_t windows = parts_at(window_shift);
  const int bits = static_cast<int>(std::bit_width(windows - 1));
  const int passes = static_cast<int>(blocks_for(bits, tuning::partition_bits));
  const int digit_bits = static_cast<int>(blocks_for(bits, passes));

  // The scratch holds every stage's counts, and then two halves that the stages take in turn.
  const std::size_t count_bytes = blocks_for((passes + 1) * windows * sizeof(abi::u64), 256) * 256;
  const std::size_t half = job.n - blocks_for(count_bytes + 256, 2 * slot_bytes_);
  set_bytes(queue, scratch, 0, count_bytes);
  const auto stage = [&](int k) {
    const int shift = window_shift + digit_bits * std::max(passes - 1 - k, 0);
    return abi::HashParts{scratch + count_bytes + k % 2 * half * slot_bytes_,
                          reinterpret_cast<abi::u64*>(scratch) + k * windows,
                          static_cast<abi::i64>(half / parts_at(shift)), shift,
                          static_cast<abi::i32>(parts_at(shift))};
  };

  job.table = layout_;
  job.step = abi::HashStep::partition;
  for (int k = 0; k < passes; job.from = stage(k++)) {
    job.to = stage(k);
    launch_step(queue, job, k == 0 ? 1 : parts_at(job.from.shift));
  }
  job.step = abi::HashStep::build;
  job.to = stage(passes);
  launch_step(queue, job, windows);
  job.step = abi::HashStep::insert;
  job.from = job.to;
  run(queue, job);
  if (job.repeats.log == nullptr) return;
  job.step = abi::HashStep::settle;
  job.from = {};
  run(queue, job);
}

void HashStorage::take_entries(QueueState& queue, const HashStorage& from) const {
  abi::HashJob job{};
  job.step = abi::HashStep::insert;
  job.merge = abi::Merge::keep;
  job.old_slots = from.slots_.data();
  job.n = static_cast<abi::i64>(from.slots() + abi::marker_slots);
  run(queue, job);
}

void HashStorage::retire(QueueState& queue) const {
  set_bytes(queue, &layout_.counts->retired, 1, sizeof layout_.counts->retired);
}

void HashStorage::shed_markers(QueueState& queue) const {
  const HashStorage clean(queue, kernel_, slots(), layout_.salt);
  clean.take_entries(queue, *this);
  copy_bytes(queue, slots_.data(), clean.slots_.data(), slots_.bytes());
  copy_bytes(queue, counts_.data(), clean.counts_.data(), counts_.bytes());
}

}  // namespace kiln::detail
