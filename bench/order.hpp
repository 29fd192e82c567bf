// What the cases of segmented sorts, merges, partitions and joins share.
#pragma once

#include "bench/jobs.hpp"
#include "bench/peers/order.hpp"
#include "bench/sweep.hpp"

namespace kiln::bench {

/// No graph can hold a peer that waits for the device. So beside such peers kiln is not replayed
/// either.
template <class Problem>
void compare_order(Session& session, Record record, const Problem& problem, const Check& check,
                   const Work& work, bool peers_wait) {
  const Settings& settings = session.settings;
  session.each_thread_count([&] {
    const peers::Peers others = session.peers_from([&] {
      return settings.on_gpu() ? peers::on_gpu(session.queue(), problem) : peers::on_cpu(problem);
    });
    for (const std::string& mode : settings.modes) {
      record.mode = peers_wait && mode == "graph" ? "launch" : mode;
      session.add(session.compare(record, check, {"", work}, others));
    }
  });
}

}  // namespace kiln::bench
