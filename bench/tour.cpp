// A first look at kiln's speed. A build with -Dtour=true optimises only the rows that are timed
// here, which tools/meson.build lists.
#include <kiln/kiln.hpp>

#include "bench/session.hpp"

namespace kiln::bench {

void tour(Session& session) {
  Settings& settings = session.settings;
  settings.threads = {cpu_threads()};
  settings.sizes = {std::size_t{1} << (settings.on_gpu() ? 24 : 21)};
  settings.reports_set_up = false;  // The tour's own build does not optimise set-up code.

  settings.types = {"f32"};
  settings.filter = "@(map_add|axpy|reduce_sum|inclusive_scan|select_greater)";
  for (const char* family : {"map", "reduce", "scan", "select"}) bench_rows(session, family);

  settings.types = {"u32"};
  settings.filter = "@(*_u32_keys|*_u32_pairs32|*_double_murmur_4)";
  settings.loads = {0.7};
  settings.key_patterns = {"random"};
  bench_sort(session);
  bench_hash(session);

  settings.types = {};
  settings.filter = "*";
  settings.format = "auto";
  settings.modes = {"launch"};
  settings.inputs = {"synthetic:fem", "synthetic:stencil", "synthetic:road", "synthetic:powerlaw"};
  bench_spmv(session);
  settings.inputs = {"synthetic:fem:1M"};
  bench_solver(session, "cg");
}

}  // namespace kiln::bench
