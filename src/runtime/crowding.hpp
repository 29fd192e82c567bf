// Judges whether a calling thread is better off without its team.
//
// A parallel region ends only when every thread has had a core. Beside other processes that can
// take a slice of the scheduler: many times the work of a short call.
#pragma once

#include <algorithm>
#include <chrono>

namespace kiln::detail {

class Crowding {
 public:
  using Clock = std::chrono::steady_clock;
  using Duration = Clock::duration;

  /// A wait this long is for a thread that has no core. A sleeping thread wakes sooner.
  static constexpr Duration least_stall = std::chrono::milliseconds(1);

  /// Notes a region that took `elapsed`, where one thread would have taken `alone`. Gives whether
  /// the caller should now work alone. Good regions earn credit, so that a rare stall on an idle
  /// machine changes nothing.
  bool judge(Duration elapsed, Duration alone) {
    if (elapsed < alone) credit_ = std::min(credit_ + elapsed / 4, most_credit);
    if (elapsed > alone + least_stall) credit_ -= elapsed - alone;
    if (credit_ >= Duration::zero()) return false;
    pause_ = std::min(-16 * credit_, most_pause);
    credit_ = Duration::zero();
    return true;
  }

  /// `preemptions` is how often the caller has had its core taken so far.
  void start_pause(Clock::time_point now, long preemptions) {
    pause_ = std::max(pause_, least_pause);
    start_ = now;
    preemptions_ = preemptions;
  }

  /// A pause starts again, with no trial of the team, if the caller kept losing its core.
  template <class CountPreemptions>
  bool is_paused(Clock::time_point now, CountPreemptions count) {
    if (now < start_ + pause_) return true;
    const long preemptions = count();
    if ((preemptions - preemptions_) * busy_slice >= now - start_) start_pause(now, preemptions);
    else pause_ = Duration::zero();
    return has_pause();
  }
  bool has_pause() const { return pause_ > Duration::zero(); }

 private:
  static constexpr Duration most_credit = std::chrono::milliseconds(20);
  static constexpr Duration least_pause = std::chrono::milliseconds(50);
  static constexpr Duration most_pause = std::chrono::milliseconds(250);
  /// A thread that shares its core with a busy one loses it at least this often.
  static constexpr Duration busy_slice = std::chrono::milliseconds(20);

  Duration credit_{};
  Duration pause_{};
  Clock::time_point start_;
  long preemptions_ = 0;
};

}  // namespace kiln::detail
