#include "bench/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ostream>
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

/// A smaller product waits for launches and latency, and a larger one for memory.
constexpr std::size_t large_matrix = 1'000'000;

std::string group_of(const Record& r) {
  std::string name = r.origin.sweep;
  if (name.empty() || r.family == "min_plus") name = r.family + (r.nnz > 0 ? " " + r.type : "");
  else if (name == "spmv") name += r.nnz < large_matrix ? " under 1 M" : " from 1 M";
  return formatted("{} {}{}", name, r.mode,
                   r.threads > 0 ? formatted(", {} threads", r.threads) : "");
}

/// For the drawn matrices that were timed in several layouts.
void print_choices(std::ostream& out, const std::vector<Record>& records) {
  std::map<int, std::vector<const Record*>> cases;
  for (const Record& r : records) {
    if (r.origin.sweep == "spmv" && r.family == "spmv") cases[r.origin.number].push_back(&r);
  }
  std::vector<double> losses;
  for (const auto& [number, layouts] : cases) {
    if (layouts.size() < 2) continue;
    const auto time = [](const Record* r) { return r->timing.median_us; };
    losses.push_back(100 * (time(layouts.front()) / time(std::ranges::min(layouts, {}, time)) - 1));
  }
  if (losses.empty()) return;
  out << formatted(
      "spmv: kiln's choice takes {:.1f}% longer than its best layout, mean of {}; at worst "
      "{:.0f}%\n",
      std::reduce(losses.begin(), losses.end()) / double(losses.size()), losses.size(),
      std::ranges::max(losses));
}

}  // namespace

void print_summaries(std::ostream& out, const std::vector<Record>& records) {
  std::map<std::string, std::vector<const Record*>> groups;
  for (const Record& r : records) {
    if (r.chosen && r.peer_us > 0) groups[group_of(r)].push_back(&r);
  }
  for (const auto& [name, group] : groups) print_summary(out, name, group);
  print_choices(out, records);
  if (const auto busy = std::ranges::count(records, true, &Record::busy); busy > 0) {
    out << formatted(
        "{} of {} cases have no speed-up: other work took the cores while they were timed. Run "
        "them again on an idle machine\n",
        busy, records.size());
  }
}

void print_summary(std::ostream& out, const std::string& name, std::vector<const Record*> group) {
  std::ranges::stable_sort(group, {}, &Record::speedup);
  double logs = 0;
  for (const Record* r : group) logs += std::log(r->speedup());
  const Record& worst = *group.front();
  out << formatted(
      "{}: kiln's choice is {:.2f}x the fastest peer, geometric mean of {}; at worst {:.2f}x "
      "({}{}, {}, {})",
      name, std::exp(logs / static_cast<double>(group.size())), group.size(), worst.speedup(),
      worst.origin.sweep.empty() ? "" : formatted("case {}, ", worst.origin.number), worst.kernel,
      printable(worst.input), worst.nnz > 0 ? worst.nnz : worst.n);
  if (group.size() >= 20) {
    const auto losses =
        std::ranges::count_if(group, [](const Record* r) { return r->speedup() < 0.95; });
    out << formatted("; 5th percentile {:.2f}x, {} under 0.95x",
                     group[group.size() / 20]->speedup(), losses);
  }
  out << "\n";
}

}  // namespace kiln::bench
