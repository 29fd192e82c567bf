// What the cases of scatters, segments, searches and top-k share.
#pragma once

#include <kiln/kiln.hpp>
#include <memory>

#include "bench/session.hpp"
#include "bench/synthetic_vector.hpp"
#include "harness/case.hpp"

namespace kiln::bench {

/// A copy that reads and writes as many bytes in all. A speed-up over it is a share of its
/// bandwidth.
inline peers::Peer copy_of(Session& session, double traffic) {
  const auto half = static_cast<std::size_t>(traffic / 2);
  const auto from = std::make_shared<DeviceVec<std::uint8_t>>(half, 1, session.device());
  const auto to = std::make_shared<DeviceVec<std::uint8_t>>(half, session.device());
  return {.name = session.settings.on_gpu() ? "copy of as many bytes"
                                            : "threaded copy of as many bytes",
          .run = [=, &session] { to->copy_from(session.queue(), *from); },
          .has_result = false};
}

/// What kiln meets on a GPU. On the CPU it meets a plain loop.
enum class Rival : std::uint8_t { copy, libraries };

inline void compare_job(Session& session, const Record& record, Rival rival,
                        const peers::JobProblem& problem, const Check& check, const Work& work) {
  session.each_thread_count([&] {
    session.compare_modes(record, check, {"", work}, session.peers_from([&] {
      if (!session.settings.on_gpu()) return peers::plain_loop(problem);
      return rival == Rival::copy ? peers::Peers{copy_of(session, record.bytes)}
                                  : peers::gpu_job(session.queue(), problem);
    }));
  });
}

inline std::vector<std::size_t> job_sizes(const Session& session) {
  return session.settings.sizes_or({std::size_t{1} << 27}, {std::size_t{1} << 24});
}

/// Calls f(n) for each size, if the command line wants this kernel.
template <class F>
void each_size(Session& session, const std::string& kernel, const std::string& row, F f) {
  if (!session.settings.selects(kernel, row)) return;
  for (const std::size_t n : job_sizes(session)) session.attempt(kernel, [&] { f(n); });
}

inline std::int32_t random_below(std::size_t i, std::size_t end) {
  return static_cast<std::int32_t>((harness::scramble(i) >> 32) * end >> 32);
}

/// -1, 0 or 1: every partial sum is exact in f32.
inline int step_at(std::size_t i) { return static_cast<int>(harness::scramble(~i) % 3) - 1; }

inline DeviceVec<float> steps(std::size_t n, Device device) {
  return tabulate<float>(n, device, [](std::size_t i) { return static_cast<float>(step_at(i)); });
}

}  // namespace kiln::bench
