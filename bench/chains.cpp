// What a chain without a row costs: its first call, and its speed beside a row that does as much
// work.
#include <cmath>
#include <kiln/kiln.hpp>

#include "bench/session.hpp"
#include "bench/synthetic_vector.hpp"
#include "harness/case.hpp"

namespace kiln::bench {
namespace {

float a_at(std::size_t i) { return static_cast<float>(harness::scramble(i) % 64); }
float b_at(std::size_t i) { return static_cast<float>(harness::scramble(~i) % 64); }

/// The first includes loading NVRTC. With a warm disk cache, none of them compiles.
void bench_first_calls(Session& session) {
  const auto a = tabulate<float>(1024, session.device(), a_at);
  auto out = map_add(a, a);
  const Chain<float> chains[] = {a - 1.0F, a * a - 1.0F, (a - 2.0F) * a, a / 4.0F - a};
  const std::function<float(float)> serial[] = {
      [](float v) { return v - 1; }, [](float v) { return v * v - 1; },
      [](float v) { return (v - 2) * v; }, [](float v) { return v / 4 - v; }};
  for (std::size_t k = 0; k < std::size(chains); ++k) {
    session.queue().wait();
    const double elapsed = microseconds_of([&] {
      chains[k].collect_into(session.queue(), out);
      session.queue().wait();
    });
    if (count_wrong(out, [&](std::size_t i, float value) { return value == serial[k](a_at(i)); }) >
        0)
      throw std::runtime_error("a chain gave a wrong result");
    session.add({.family = "chain",
                 .kernel = "first_call_" + std::to_string(k + 1),
                 .type = "f32",
                 .n = a.size(),
                 .mode = "once",
                 .timing = {elapsed, elapsed}});
  }
}

/// Subtracting where the row adds keeps the chain from finding that row.
void bench_speed(Session& session, std::size_t n) {
  Queue& queue = session.queue();
  const auto a = tabulate<float>(n, session.device(), a_at);
  const auto b = tabulate<float>(n, session.device(), b_at);
  auto out = DeviceVec<float>::uninitialized(n, session.device());
  const auto minus_b = map_mul_scalar(b, -1.0F);
  const Check check{[&] { out.fill(0.5F); },
                    [&] {
                      return describe_wrong(count_wrong(out, [&](std::size_t i, float value) {
                        return value == (a_at(i) - b_at(i)) * 3;
                      }));
                    }};
  session.each_thread_count([&] {
    const Record record{.family = "chain",
                        .kernel = "(a - b) * s",
                        .type = "f32",
                        .n = n,
                        .bytes = 12.0 * static_cast<double>(n)};
    const peers::Peer row{.name = "the row map_add_mul_scalar",
                          .run = [&] { map_add_mul_scalar(queue, a, minus_b, 3.0F, out); }};
    session.compare_modes(record, check, {"", [&] { ((a - b) * 3.0F).collect_into(queue, out); }},
                          {row});
  });
}

void bench_exp(Session& session, std::size_t n) {
  const auto a = tabulate<float>(n, session.device(), a_at);
  double expected = 0;
#pragma omp parallel for reduction(+ : expected)
  for (std::size_t i = 0; i < n; ++i) expected += std::exp(-double{a_at(i)});
  float total = 0;
  const Check check{
      [&] { total = 0; },
      [&] { return std::abs(total / expected - 1) < 1e-4 ? "" : "the sum is wrong"; }};
  session.each_thread_count([&] {
    session.add(session.compare({.family = "chain",
                                 .kernel = "exp(-a).sum()",
                                 .type = "f32",
                                 .n = n,
                                 .mode = "host",
                                 .bytes = 4.0 * static_cast<double>(n)},
                                check, {"", [&] { total = exp(-a).sum(); }}, {}));
  });
}

}  // namespace

void bench_chains(Session& session) {
  session.attempt("first calls", [&] { bench_first_calls(session); });
  for (const std::size_t n : session.settings.sizes_or({1 << 10, 1 << 28}, {1 << 10, 1 << 26})) {
    session.attempt("chain", [&] { bench_speed(session, n); });
    session.attempt("chain", [&] { bench_exp(session, n); });
  }
}

}  // namespace kiln::bench
