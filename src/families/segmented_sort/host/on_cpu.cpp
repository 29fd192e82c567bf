// The CPU's sort within segments. Threads claim stretches of the keys, and sort the segments that
// start there. A segment that would keep one thread busy for too long waits for all of them.
#include <atomic>

#include "families/merge/path.hpp"
#include "families/segmented_sort/host/plan.hpp"
#include "families/top_k/host/plan.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;

class SegmentSorter {
 public:
  SegmentSorter(Carving carving, const SegmentedSorting& all)
      : all_(all),
        job_(all.job()),
        entry_(all.kernel().code.cpu[cpu_isa()]),
        most_threads_(most_threads_for(traffic())),
        longest_(all.segments.offsets != nullptr ? all.segments.n : all.segments.width),
        longest_alone_(most_threads_ == 1
                           ? longest_
                           : std::min(longest_, std::max(all.segments.n / (2L * most_threads_),
                                                         tuning::cpu_segment_stretch))),
        thread_bytes_(scratch_bytes(longest_alone_, 1)) {
    const std::size_t shared =
        longest_ > longest_alone_ ? scratch_bytes(longest_, most_threads_) : 0;
    scratch_ = carving.take(std::max(most_threads_ * thread_bytes_, shared));
  }

  void operator()() const {
    const skeleton::Segmenting& segments = all_.segments;
    if (segments.offsets != nullptr) {
      bool is_bad = false;
      segments.with_offsets([&](const auto* all) {
        for (i64 k = 0; k <= segments.count; ++k) is_bad |= segments.is_bad(all, k);
      });
      if (is_bad) return void(*segments.fault = 1);
    }
    const int threads = std::min(most_threads_, threads_for(traffic()));
    std::atomic<i64> claimed = 0;
    std::atomic<bool> has_long = false;
    on_each_thread(threads, [&](i64 thread) {
      const i64 stretch = threads == 1 ? segments.n + 1 : tuning::cpu_segment_stretch;
      for (i64 begin = 0; (begin = claimed.fetch_add(stretch)) <= segments.n;) {
        if (!sort_stretch(first_from(begin), first_from(begin + stretch),
                          scratch_ + thread * thread_bytes_))
          has_long = true;
      }
    });
    for (i64 s = 0; has_long && s < segments.count; ++s) {
      if (length(s) > longest_alone_) sort_one(s, scratch_, threads);
    }
  }

 private:
  std::size_t traffic() const { return 4 * sort_traffic(all_.sorting.key, all_.segments.n); }
  i64 length(i64 s) const { return all_.segments[s + 1] - all_.segments[s]; }

  /// The first segment that starts at or after a key.
  i64 first_from(i64 place) const {
    return skeleton::BinarySearch()(i64{0}, all_.segments.count,
                                    [&](i64 s) { return all_.segments[s] < place; });
  }

  Sorting sorting_of(i64 begin, i64 n, i64 target) const {
    Sorting one = all_.sorting;
    one.n = n;
    one.wanted = all_.k > 0 ? std::min(all_.k, one.n) : one.n;
    one.from = skeleton::advanced(one.from, begin, job_.order.bytes, job_.value_bytes);
    one.to = skeleton::advanced(one.to, target, job_.order.bytes, job_.value_bytes);
    return one;
  }

  std::size_t scratch_bytes(i64 n, int threads) const {
    const Sorting one = sorting_of(0, n, 0);
    if (all_.k > 0) return cpu_top_k_bound(one, threads);
    return Carving::measure([&](Carving dry) { cpu_sort(dry, one, threads); });
  }

  /// Gives false if it has left out a long segment.
  bool sort_stretch(i64 first, i64 end, char* scratch) const {
    bool is_complete = true;
    skeleton::SegmentedJob job = job_;
    i64 next = first;
    job.next_segment = &next;
    job.end_segment = end;
    for (; next < end; ++next) {
      entry_(&job, nullptr);
      if (next == end) break;
      if (length(next) <= longest_alone_) sort_one(next, scratch, 1);
      else is_complete = false;
    }
    for (i64 s = first; job.k > 0 && s < end; ++s) {
      for (i64 slot = s * job.k + length(s); slot < (s + 1) * job.k; ++slot) {
        if (job.to.keys != nullptr)
          skeleton::set_word(job.to.keys, job.order.bytes, slot, skeleton::last_key(job.order));
        static_cast<i64*>(job.to.values)[slot] = -1;
      }
    }
    return is_complete;
  }

  void sort_one(i64 s, char* scratch, int threads) const {
    const i64 begin = all_.segments[s];
    const Sorting one = sorting_of(begin, length(s), job_.k > 0 ? s * job_.k : begin);
    (job_.k > 0 ? cpu_top_k : cpu_sort)(Carving(scratch), one, threads);
    if (one.value_bytes == 0 || one.from.values != nullptr || all_.segments.offsets == nullptr)
      return;
    for (i64& index : std::span(static_cast<i64*>(one.to.values), one.wanted)) index += begin;
  }

  SegmentedSorting all_;
  skeleton::SegmentedJob job_;
  CpuEntry* entry_;
  int most_threads_;
  i64 longest_;
  i64 longest_alone_;  ///< That one thread sorts.
  std::size_t thread_bytes_;
  char* scratch_;
};

}  // namespace

void sort_segments_on_cpu(Workspace work, const SegmentedSorting& all) {
  work.on_cpu(SegmentSorter(work, all));
}

}  // namespace kiln::detail
