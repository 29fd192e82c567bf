// What the cases of scatters, segments, searches and top-k share.
#pragma once

#include <kiln/kiln.hpp>
#include <memory>

#include "bench/data.hpp"
#include "bench/session.hpp"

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

template <class T>
std::string type_name() {
  return name_of(type_of<T>);
}

/// The record of a row's kernel for T.
template <class T>
Record job_record(const char* family, const std::string& row, const std::string& input,
                  std::size_t n, std::size_t bytes) {
  return {.family = family,
          .kernel = row + "_" + type_name<T>(),
          .type = type_name<T>(),
          .input = input,
          .n = n,
          .bytes = static_cast<double>(bytes)};
}

inline void compare_job(Session& session, const Record& record, const peers::JobProblem& problem,
                        const Check& check, const Work& work) {
  session.each_thread_count([&] {
    session.compare_modes(record, check, {"", work}, session.peers_from([&] {
      return session.settings.on_gpu() ? peers::gpu_job(session.queue(), problem)
                                       : peers::cpu_job(problem);
    }));
  });
}

/// Calls f(n) for each size of a command that lists its cases.
template <class F>
void each_size(Session& session, const std::string& label, F f) {
  for (const std::size_t n :
       session.settings.sizes_or({std::size_t{1} << 27}, {std::size_t{1} << 24}))
    session.attempt(label, [&] { f(n); });
}

}  // namespace kiln::bench
