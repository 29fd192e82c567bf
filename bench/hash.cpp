// Inserts into a hash table, and finds that all hit or all miss.

#include <kiln/kiln.hpp>

#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

struct HashCase {
  const Kernel& kernel;
  HashVariant variant;
  std::string pattern;  ///< Of the keys: random, sequential or multiples.
  double load;
  Data queries;  ///< Which key each find asks for. There are as many keys as finds.
  bool inserts = true;
  bool hits = true;
  bool misses = true;
};

/// There are no more multiples of 1,024 in 32 bits.
std::size_t most_keys(const std::string& pattern) {
  return std::size_t{1} << (pattern == "multiples" ? 22 : 31);
}

/// Key i of a pattern. Those from n on are absent from a table of the first n.
template <class W>
W key_at(const std::string& pattern, std::size_t i, std::size_t n) {
  constexpr int shift = sizeof(W) == 4 ? 9 : 32;
  if (pattern[0] == 'r') return shuffled<W>(i);
  if (pattern[0] == 's') return static_cast<W>((std::uint64_t{7} << 40) + i);
  return static_cast<W>((i < n ? 2 * i : 2 * (i - n) + 1) << shift);
}

template <class W>
void bench_case(Session& session, const HashCase& given) {
  Queue& queue = session.queue();
  const Device device = session.device();
  const std::size_t n = given.queries.size();
  const auto key = [&](std::size_t i) { return key_at<W>(given.pattern, i, n); };
  const auto asked = [&](std::size_t i) { return given.queries.below(i, n); };
  const auto keys = tabulate<W>(n, device, key);
  const auto values = tabulate<W>(n, device, [](std::size_t i) { return i + 1; });
  const auto present =
      tabulate<W>(given.hits ? n : 0, device, [&](std::size_t i) { return key(asked(i)); });
  const auto absent =
      tabulate<W>(given.misses ? n : 0, device, [&](std::size_t i) { return key(n + asked(i)); });
  auto found = DeviceVec<W>::uninitialized(n, device);
  HashMap<W, W> table({given.variant, given.load, given.load}, device);
  const double setup_us = microseconds_of([&] { table.reserve(n); });

  const auto finds = [&](auto expected) {
    return [&found, expected] {
      return describe_wrong(
          count_wrong(found, [&](std::size_t i, W value) { return value == expected(i); }));
    };
  };
  const Check inserted{[&] { table.clear(queue); }, finds([](std::size_t i) { return i + 1; }),
                       true};
  const Check hit{[&] { found.fill(0); }, finds([&](std::size_t i) { return asked(i) + 1; })};
  const Check missed{[&] { found.fill(1); }, finds([](std::size_t) { return W{0}; })};
  const Work insert = [&] { table.insert_or_assign(queue, keys, values); };
  const Work look_up = [&] {
    table.find(queue, keys, 0, found);
    if (table.size() != n) throw std::runtime_error("the table's size is wrong");
  };

  const peers::HashProblem problem{type_of<W>,    n,
                                   given.load,    table.capacity(),
                                   keys.data(),   present.data(),
                                   absent.data(), values.data(),
                                   found.data(),  given.pattern[0] == 'r' ? key(2 * n) : ~W{0}};
  const peers::HashPeers others = session.peers_from([&] {
    return session.settings.on_gpu() ? peers::gpu_hash(queue, problem) : peers::cpu_hash(problem);
  });
  const auto compare = [&](const char* family, const std::string& what, const Check& check,
                           const peers::Peer& own, const peers::Peers& its_peers) {
    session.compare_modes(
        {.family = family,
         .kernel = given.kernel.name,
         .type = given.kernel.type,
         .input = formatted("{}, {} keys, load {:.2f}", what, given.pattern, given.load),
         .n = n,
         .chosen = given.variant == HashVariant{},
         .setup_us = setup_us},
        check, own, its_peers);
  };
  session.each_thread_count([&] {
    if (given.inserts) {
      compare("hash_insert", "synthetic inserts", inserted,
              {.name = "", .run = insert, .finish = look_up}, others.insert);
    }
    if (!given.hits && !given.misses) return;
    // A graph's last replay may have been the one that only clears.
    for (const peers::Peer& peer : others.insert)
      session.tolerate(peer.name + " cannot insert", peer.run);
    table.clear(queue);
    insert();
    if (given.hits) {
      compare("hash_hit", given.queries.name() + " hits", hit,
              {"", [&] { table.find(queue, present, 0, found); }}, others.hit);
    }
    if (given.misses) {
      compare("hash_miss", given.queries.name() + " misses", missed,
              {"", [&] { table.find(queue, absent, 0, found); }}, others.miss);
    }
  });
}

void bench_case(Session& session, const HashCase& given) {
  if (!session.settings.selects(given.kernel.name, given.kernel.pattern)) return;
  if (given.kernel.type == std::string_view("u32")) bench_case<std::uint32_t>(session, given);
  else bench_case<std::uint64_t>(session, given);
}

/// Each variant's kernel for 32 bits, and then for 64.
std::vector<const Kernel*> hash_kernels() {
  std::vector<const Kernel*> all;
  for (const Kernel& kernel : registry().kernels) {
    if (kernel.family == std::string_view("hash")) all.push_back(&kernel);
  }
  return all;
}

}  // namespace

void draw_hash(Session& session, Draw& draw) {
  const Kernel& kernel = *hash_kernels()[draw.below(2)];
  const Data queries = draw.data();
  std::string pattern = draw.one_of({"random", "random", "sequential", "multiples"});
  if (queries.size() > most_keys(pattern)) pattern = "random";
  const double load = draw.between(0.3, 0.9);
  const int job = draw.below(3);
  if (session.settings.has_type(kernel.type))
    bench_case(session, {kernel, {}, pattern, load, queries, job == 0, job == 1, job == 2});
}

void bench_hash(Session& session) {
  const Settings& settings = session.settings;
  const std::vector<double> loads =
      settings.loads.empty() ? std::vector{0.5, 0.7, 0.9} : settings.loads;
  const auto patterns = settings.key_patterns.empty()
                            ? std::vector<std::string>{"random", "sequential", "multiples"}
                            : settings.key_patterns;
  const std::vector<const Kernel*> kernels = hash_kernels();
  for (const std::size_t size : settings.sizes_or({1 << 20, 100'000'000}, {1'000'000})) {
    for (const std::string& pattern : patterns) {
      const Data queries(std::min(size, most_keys(pattern)));
      for (const double load : loads) {
        for (std::size_t k = 0; k < kernels.size(); ++k) {
          if (settings.types.empty() ? k % 2 != 0 : !settings.has_type(kernels[k]->type)) continue;
          session.attempt(kernels[k]->name, [&] {
            bench_case(session, {*kernels[k], HashVariant(k / 2), pattern, load, queries});
          });
        }
      }
    }
  }
}

}  // namespace kiln::bench
