#include "bench/sweep.hpp"

#include <iostream>
#include <random>
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

struct Family {
  const char* name;
  void (*draw)(Session&, Draw&);
  bool is_sparse = false;
};

/// A family's place is part of its cases' seeds, so a new one goes at the end.
constexpr Family families[] = {
    {"dense", draw_dense},     {"spmv", draw_spmv, true},   {"spmm", draw_spmm, true},
    {"scatter", draw_scatter}, {"segments", draw_segments}, {"top_k", draw_top_k},
    {"search", draw_search},   {"hash", draw_hash},         {"segmented_sort", draw_segmented_sort},
    {"merge", draw_merge},     {"sets", draw_sets},         {"partition", draw_partition},
    {"join", draw_join}};

/// Elements, or a matrix's entries. A CPU's peers would take hours over the GPU's range.
SizeRange sizes_of(const Family& family, const Settings& settings) {
  if (!settings.sizes.empty()) {
    const auto [least, most] = std::ranges::minmax(settings.sizes);
    if (most >> 30 != 0) throw std::runtime_error("a sweep's sizes must be below 2^30");
    return {least, most};
  }
  if (family.is_sparse) return {10'000, settings.on_gpu() ? 50'000'000U : 10'000'000U};
  return {100, std::size_t{1} << (settings.on_gpu() ? 28 : 24)};
}

}  // namespace

std::vector<std::string> sweep_families() {
  std::vector<std::string> names;
  for (const Family& family : families) names.emplace_back(family.name);
  return names;
}

void sweep(Session& session, const SweepRequest& request) {
  Settings& settings = session.settings;
  const std::uint32_t seed = request.seed.value_or(std::random_device()() % 1'000'000);
  std::cout << formatted("Seed {0}. To run case K alone: sweep FAMILY --seed {0} --case K\n", seed);
  if (settings.modes.empty()) settings.modes = {settings.on_gpu() ? "graph" : "launch"};
  if (settings.threads.empty()) settings.threads = {cpu_threads()};
  if (!request.all_layouts) settings.format = "auto";
  const int first = request.only_case.value_or(0);
  const int end = request.only_case ? first + 1 : request.cases;
  for (std::uint64_t place = 0; place < std::size(families); ++place) {
    const Family& family = families[place];
    if (!request.families.empty() && std::ranges::count(request.families, family.name) == 0)
      continue;
    const SizeRange sizes = sizes_of(family, settings);
    for (int number = first; number < end; ++number) {
      Draw draw(harness::scramble(std::uint64_t{seed} << 32 | place << 24 | number), sizes);
      session.origin = {family.name, seed, number};
      session.attempt(formatted("{} {}", family.name, number), [&] { family.draw(session, draw); });
    }
  }
}

}  // namespace kiln::bench
