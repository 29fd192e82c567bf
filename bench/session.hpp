// One run of kiln-bench: checks each case, times it, and collects the records.
#pragma once

#include <kiln/kernel.hpp>
#include <map>
#include <stdexcept>

#include "bench/data.hpp"
#include "bench/load.hpp"
#include "bench/peers/peers.hpp"
#include "bench/record.hpp"
#include "bench/settings.hpp"

namespace kiln::bench {

/// How to tell that one run was right. `verify` returns what is wrong, or nothing.
struct Check {
  Work reset;
  std::function<std::string()> verify;
  bool reset_each = false;  ///< A run spoils its input, so every timed run needs a reset too.
};

class Session {
 public:
  explicit Session(const Settings& given);

  Queue& queue() { return timer.queue; }
  Device device() const { return settings.device; }

  /// Calls f once for each thread count; once on a GPU.
  void each_thread_count(const Work& f);

  /// Checks kiln's result and each peer's, then times them in turns. Throws if kiln's is wrong. A
  /// peer that fails, or whose result is wrong, is reported and left out. So are all peers' times
  /// if the machine is busy.
  Record compare(Record record, const Check& check, const peers::Peer& own,
                 const peers::Peers& others, int calls_in_run = 1);
  /// Compares and adds, in each of the command line's modes, or else in `usual` ones.
  void compare_modes(const Record& record, const Check& check, const peers::Peer& own,
                     const peers::Peers& others,
                     const std::vector<std::string>& usual = {"launch"});
  /// What `set_up()` returns; or, if that fails, a report and no peers.
  template <class SetUp>
  auto peers_from(SetUp set_up) {
    decltype(set_up()) peers{};
    tolerate("the peers are left out", [&] { peers = set_up(); });
    return peers;
  }
  /// Those of this back end.
  peers::Peers dense_peers(const peers::DenseProblem& problem) {
    return peers_from([&] {
      return settings.on_gpu() ? peers::gpu_dense(queue(), problem) : peers::cpu_dense(problem);
    });
  }
  /// Reports a failure of `work`, which is a peer's, and goes on.
  void tolerate(const std::string& consequence, const Work& work) const;
  void add(Record record);
  const std::vector<Record>& records() const { return records_; }

  /// Runs one input's cases. A failure is reported, and the others go on.
  void attempt(const std::string& label, const Work& cases);

  /// Prints the geometric means, and writes the files. Returns the exit status.
  int finish(const std::string& csv, const std::string& json);

  /// Ctrl-C ends the run after the present case; what was measured is still written.
  static void stop_on_interrupt();

  Settings settings;
  Timer timer;
  Origin origin;  ///< Of the records that are added next.

 private:
  void show_progress(const std::string& text) const;
  Sampler checked(const Record& record, const Check& check, const peers::Peer& contender);

  std::vector<Record> records_;
  std::map<int, double> copy_rates_;
  Load load_;
  int threads_ = 0;
  bool failed_ = false;
};

/// Names both result files, unless one has a name.
void name_results(const std::string& command, std::string& csv, std::string& json);

/// Without `with_own`, only the rows of other tables than kiln's.
void bench_rows(Session& session, const std::string& family, bool with_own = true);
void bench_scatter(Session& session);
void bench_segments(Session& session);
void bench_search(Session& session);
void bench_top_k(Session& session);
void bench_grid(Session& session);
void bench_sort(Session& session);
/// Integer keys have only their low so many bits.
void bench_sort_kernel(Session& session, const Kernel& kernel, const Data& data, int bits = 64);
void bench_hash(Session& session);
void bench_spmv(Session& session);
void bench_spmm(Session& session);
void bench_solver(Session& session, const std::string& family);
void bench_chains(Session& session);
/// A short case of each main family, on all threads.
void tour(Session& session);

}  // namespace kiln::bench
