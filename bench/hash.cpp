// Insert, and finds that all hit or all miss, for each variant, load, size and pattern of keys.
#include <fmt/format.h>

#include <kiln/kiln.hpp>

#include "bench/session.hpp"
#include "bench/synthetic_vector.hpp"

namespace kiln::bench {
namespace {

using Word = std::uint32_t;

/// Distinct for distinct i: each step can be undone.
Word shuffled(Word i) {
  i = (i ^ i >> 15) * 0x2c1b3c6dU;
  i = (i ^ i >> 12) * 0x297a2d39U;
  return i ^ i >> 15;
}

/// Key i of the pattern. Those from n on are absent from a table of the first n.
Word key_at(const std::string& pattern, std::size_t i, std::size_t n) {
  if (pattern[0] == 'r') return shuffled(static_cast<Word>(i));
  return static_cast<Word>(pattern[0] == 's' ? i : i < n ? i * 1024 : (i - n) * 1024 + 512);
}

template <class W>
void bench_variant(Session& session, const Kernel& kernel, HashVariant variant, std::size_t n,
                   double load, const std::string& pattern) {
  Queue& queue = session.queue();
  const Device device = session.device();
  const auto keys = tabulate<W>(n, device, [&](std::size_t i) { return key_at(pattern, i, n); });
  const auto absent =
      tabulate<W>(n, device, [&](std::size_t i) { return key_at(pattern, n + i, n); });
  const auto values = tabulate<W>(n, device, [](std::size_t i) { return static_cast<W>(i + 1); });
  auto found = DeviceVec<W>::uninitialized(n, device);
  HashMap<W, W> table({variant, load, load}, device);
  const double setup_us = microseconds_of([&] { table.reserve(n); });

  const auto hits = [&] {
    return describe_wrong(
        count_wrong(found, [](std::size_t i, W value) { return value == i + 1; }));
  };
  const Check inserted{[&] { table.clear(queue); }, hits, true};
  const Work look_up = [&] {
    table.find(queue, keys, 0, found);
    if (table.size() != n) throw std::runtime_error("the table's size is wrong");
  };
  const Check hit{[&] { found.fill(0); }, hits};
  const Check missed{
      [&] { found.fill(1); },
      [&] {
        return describe_wrong(count_wrong(found, [](std::size_t, W value) { return value == 0; }));
      }};

  const peers::HashProblem problem{type_of<W>,
                                   n,
                                   load,
                                   table.capacity(),
                                   keys.data(),
                                   absent.data(),
                                   values.data(),
                                   found.data(),
                                   pattern[0] == 'r' ? key_at(pattern, 2 * n, n) : ~Word{0}};
  const peers::HashPeers others = session.peers_from([&] {
    return session.settings.on_gpu() ? peers::gpu_hash(queue, problem) : peers::cpu_hash(problem);
  });
  session.each_thread_count([&] {
    const auto compare = [&](const char* family, const Check& check, const peers::Peer& own,
                             const peers::Peers& its_peers) {
      session.compare_modes({.family = family,
                             .kernel = kernel.name,
                             .type = kernel.type,
                             .input = fmt::format("synthetic {} {:.2g}", pattern, load),
                             .n = n,
                             .chosen = variant == HashVariant{},
                             .setup_us = setup_us},
                            check, own, its_peers);
    };
    compare("hash_insert", inserted,
            {.name = "",
             .run = [&] { table.insert_or_assign(queue, keys, values); },
             .finish = look_up},
            others.insert);
    // A graph's last replay may have been the one that only clears.
    for (const peers::Peer& peer : others.insert)
      session.tolerate(peer.name + " cannot insert", peer.run);
    table.clear(queue);
    table.insert_or_assign(queue, keys, values);
    compare("hash_hit", hit, {"", [&] { table.find(queue, keys, 0, found); }}, others.hit);
    compare("hash_miss", missed, {"", [&] { table.find(queue, absent, 0, found); }}, others.miss);
  });
}

}  // namespace

void bench_hash(Session& session) {
  const Settings& settings = session.settings;
  const std::vector<double> loads =
      settings.loads.empty() ? std::vector{0.5, 0.7, 0.9} : settings.loads;
  const auto patterns = settings.key_patterns.empty()
                            ? std::vector<std::string>{"random", "sequential", "multiples"}
                            : settings.key_patterns;
  for (const std::size_t size : settings.sizes_or({1 << 20, 100'000'000}, {1'000'000})) {
    for (const std::string& pattern : patterns) {
      const std::size_t n = std::min(
          size,
          std::size_t{1} << (pattern == "multiples" ? 22 : 31));  // There are no more such keys.
      for (const double load : loads) {
        int seen = 0;
        for (const Kernel& kernel : registry().kernels) {
          if (kernel.family != std::string_view("hash")) continue;
          const auto variant = static_cast<HashVariant>(seen++ / 2);
          const bool narrow = kernel.type == std::string_view("u32");
          if (!settings.selects(kernel.name, kernel.pattern) ||
              !(settings.types.empty() ? narrow : settings.has_type(kernel.type)))
            continue;
          session.attempt(kernel.name, [&] {
            (narrow ? bench_variant<Word> : bench_variant<std::uint64_t>)(session, kernel, variant,
                                                                          n, load, pattern);
          });
        }
      }
    }
  }
}

}  // namespace kiln::bench
