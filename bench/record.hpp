// One measured case, and the three forms in which it is shown.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "bench/timer.hpp"

namespace kiln::bench {

/// What draws a case of a sweep again.
struct Origin {
  std::string sweep{};  ///< The sweep's family; empty for a listed case.
  std::uint32_t seed = 0;
  int number = 0;
};

struct Record {
  std::string family;
  std::string kernel;
  std::string type;
  std::string input = "synthetic";
  std::size_t n = 0;
  std::size_t nnz = 0;
  std::string mode = "launch";
  bool chosen = true;
  double flops = 0;
  double bytes = 0;
  double setup_us = 0;
  double read_us = 0;
  double transfer_us = 0;
  std::string peer{};
  double peer_us = 0;
  std::string other_peers{};  ///< Such as "Thrust=25.1;CUB=13.0".
  std::string backend{};
  std::string device{};
  int threads = 0;
  Timing timing{};
  double copy_gb_per_s = 0;
  std::string built_for{};  ///< On a GPU: the architectures of kiln's cubins, or "PTX".
  std::string peers_built_for{};
  double peer_spread = 0;
  double break_even = 0;  ///< The products after which this set-up beats the quick one.
  std::int64_t iterations = 0;
  double residual = 0;
  std::string history{};   ///< A solver's residuals by iteration, such as "0=1;1=0.25".
  int ranks = 0;           ///< Under MPI. `threads` are then those of each.
  std::size_t ghosts = 0;  ///< The most of any rank.
  Origin origin{};
  std::string features{};  ///< Of a sparse layout: what the cost model weighs, as "name=value;...".
  bool busy = false;       ///< Other work took the cores, so there is no comparison with a peer.

  double speedup() const { return peer_us / timing.median_us; }
  /// Keeps the fastest peer, and lists them all.
  void add_peer(const std::string& name, const Timing& its);
};

void print_heading(std::ostream& out);
void print_record(std::ostream& out, const Record& record);
void write_csv(std::ostream& out, const std::vector<Record>& records);
void write_json(std::ostream& out, const std::vector<Record>& records);

/// Without control characters, which a terminal would obey.
std::string printable(std::string text);

}  // namespace kiln::bench
