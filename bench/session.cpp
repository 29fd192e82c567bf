#include "bench/session.hpp"

#include <omp.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <sstream>

#include "bench/summary.hpp"
#include "bench/text.hpp"
#include "runtime/gpu.hpp"
#include "src/io/replace_file.hpp"

namespace kiln::bench {
namespace {

volatile std::sig_atomic_t interrupted = 0;

struct Interrupted {};

/// Puts a file that already exists aside when a run was cut short: fewer results must not replace
/// it.
std::filesystem::path destination(const std::filesystem::path& path, bool incomplete) {
  std::error_code ignored;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), ignored);
  if (!incomplete || !std::filesystem::is_regular_file(path, ignored)) return path;
  return std::filesystem::path(path).replace_extension(".incomplete" + path.extension().string());
}

/// Such as "sm_80 sm_90", or "PTX" for a build without cubins.
std::string kiln_targets() {
  std::istringstream archs(KILN_GPU_ARCHS);
  std::string targets;
  for (std::string arch; std::getline(archs, arch, ',');)
    targets += (targets.empty() ? "" : " ") + (arch == "none" ? "PTX" : "sm_" + arch);
  return targets;
}

/// Code for another GPU runs without this one's instructions and tuning.
void warn_of_other_builds(int arch) {
  const auto warn = [&](const char* what, const std::string& targets) {
    std::cerr << formatted(
        "kiln-bench: this GPU is sm_{0}, but {1} built for {2}; the times are not their best. "
        "Build with -Dgpu_archs={0}\n",
        arch, what, targets);
  };
  if ((kiln_targets() + " ").find(formatted("sm_{} ", arch)) == std::string::npos)
    warn("kiln's kernels were", kiln_targets());
  if (peers::gpu_arch() > 0 && peers::gpu_arch() != arch)
    warn("CUB and Thrust were", formatted("sm_{}", peers::gpu_arch()));
}

}  // namespace

void name_results(const std::string& command, std::string& csv, std::string& json) {
  if (!csv.empty() || !json.empty()) return;
  const std::string stem = formatted("results/{}-{}-{}", command, time_stamp(), getpid());
  csv = stem + ".csv";
  json = stem + ".json";
}

Session::Session(const Settings& given) : settings(given), timer(given.device, given.seconds) {
  std::cout << "kiln " << version() << " on " << device_name(device()) << "\n";
  if (settings.on_gpu()) warn_of_other_builds(detail::arch_of(device()));
  print_heading(std::cout);
}

void Session::stop_on_interrupt() {
  std::signal(SIGINT, [](int) {
    interrupted = 1;
    std::signal(SIGINT, SIG_DFL);
  });
}

void Session::show_progress(const std::string& text) const {
  static const bool at_terminal = isatty(STDERR_FILENO) != 0;
  if (at_terminal)
    std::cerr << "\r\033[K"
              << (text.empty() ? ""
                               : formatted("[{} done] {:.60}", records_.size(), printable(text)))
              << std::flush;
}

void Session::each_thread_count(const Work& f) {
  for (const int threads : settings.thread_counts()) {
    threads_ = threads;
    if (threads > 0) omp_set_num_threads(threads);  // kiln and the peers all follow it.
    f();
  }
}

Sampler Session::checked(const Record& record, const Check& check, const peers::Peer& contender) {
  if (interrupted != 0) throw Interrupted{};
  const std::string name =
      contender.name.empty() ? record.kernel + " " + record.input : contender.name;
  show_progress(name);
  const Work& reset = contender.reset ? contender.reset : check.reset;
  if (reset) reset();
  contender.run();
  if (contender.finish) contender.finish();
  queue().wait();
  if (check.verify && contender.has_result) {
    if (const std::string mistake = check.verify(); !mistake.empty())
      throw std::runtime_error(name + " gave a wrong result: " + mistake);
  }
  return timer.sampler(record.mode, check.reset_each ? reset : Work{}, contender.run);
}

void Session::tolerate(const std::string& consequence, const Work& work) const {
  try {
    work();
  } catch (const std::runtime_error& error) {
    show_progress("");
    std::cerr << formatted("kiln-bench: {}: {}\n", consequence, printable(error.what()));
  }
}

Record Session::compare(Record record, const Check& check, const peers::Peer& own,
                        const peers::Peers& others, int calls_in_run) {
  std::vector<Sampler> samplers;
  std::vector<std::string> names;
  for (const peers::Peer& peer : others) {
    tolerate(formatted("{} is left out beside {}", peer.name, record.kernel), [&] {
      samplers.push_back(checked(record, check, peer));
      names.push_back(peer.name);
    });
  }
  samplers.push_back(checked(record, check, own));
  const auto is_busy = [&] { return settings.seconds > 0 && load_.is_busy(threads_); };
  const bool was_busy = is_busy();
  std::vector<Timing> timings = timer.alternate(samplers);
  record.busy = was_busy || is_busy();
  if (record.busy) names.clear();
  for (Timing& timing : timings)
    timing = {timing.mean_us / calls_in_run, timing.median_us / calls_in_run, timing.spread};
  for (std::size_t k = 0; k < names.size(); ++k) record.add_peer(names[k], timings[k]);
  record.timing = timings.back();
  return record;
}

void Session::compare_modes(const Record& record, const Check& check, const peers::Peer& own,
                            const peers::Peers& others, const std::vector<std::string>& usual) {
  Record next = record;
  for (const std::string& mode : settings.modes.empty() ? usual : settings.modes) {
    next.mode = mode;
    add(compare(next, check, own, others));
  }
}

void Session::add(Record record) {
  record.backend = settings.on_gpu() ? "cuda" : "cpu";
  record.device = device_name(device());
  record.threads = threads_;
  record.origin = origin;
  if (!settings.reports_set_up) record.setup_us = 0;
  if (settings.on_gpu()) {
    record.built_for = kiln_targets();
    record.peers_built_for = peers::gpu_arch() > 0 ? formatted("sm_{}", peers::gpu_arch()) : "";
  }
  if (settings.seconds > 0 && !copy_rates_.contains(threads_)) {
    try {
      copy_rates_[threads_] = timer.copy_gb_per_s();
    } catch (const Error&) {
      copy_rates_[threads_] = 0;  // There is no room to measure the ceiling.
    }
  }
  record.copy_gb_per_s = copy_rates_[threads_];
  show_progress("");
  print_record(std::cout, record);
  records_.push_back(std::move(record));
}

void Session::attempt(const std::string& label, const Work& cases) {
  if (interrupted != 0) return;
  try {
    show_progress(label);
    cases();
  } catch (const Interrupted&) {
    return;
  } catch (const std::exception& error) {
    show_progress("");
    const std::string what =
        dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
    std::cerr << "kiln-bench: " << printable(what.starts_with(label) ? what : label + ": " + what)
              << "\n";
    failed_ = true;
  }
}

int Session::finish(const std::string& csv, const std::string& json) {
  show_progress("");
  print_summaries(std::cout, records_);
  if (records_.empty() && !failed_ && interrupted == 0) {
    std::cerr << "kiln-bench: no case matches; `kiln-bench list` shows the kernels' names\n";
    return 1;
  }
  const auto write = [&](const std::string& path, auto format) {
    if (path.empty() || records_.empty()) return;
    try {
      const auto target = destination(path, interrupted != 0);
      detail::replace_file(target, [&](std::ostream& out) { format(out, records_); });
      std::cout << "wrote " << printable(target.string()) << "\n";
    } catch (const Error& error) {
      std::cerr << "kiln-bench: " << printable(error.what()) << "\n";
      failed_ = true;
    }
  };
  write(csv, write_csv);
  write(json, write_json);
  return interrupted != 0 ? 128 + SIGINT : failed_ ? 1 : 0;
}

}  // namespace kiln::bench
