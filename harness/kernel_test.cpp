#include "harness/kernel_test.hpp"
#include "families/map/tuning.hpp"
#include "families/reduce/tuning.hpp"
#include "families/scan/tuning.hpp"
#include "families/select/tuning.hpp"

#include <algorithm>
#include <set>

#include "harness/trial.hpp"
#include "kernels/tuning.hpp"

namespace kiln::harness {
namespace {

namespace tuning = skeleton::tuning;

/// Below, at and above every size at which the kernel changes its path.
std::set<std::size_t> lengths_for(const Kernel& kernel, Device device) {
  const detail::Shape& shape = kernel.code.shape;
  std::vector<int> edges{1, 32, sample_count, tuning::cpu_block};
  std::size_t longest = 70'001;
  if (kernel.parameters[0].role == Role::matrix) {
    longest = 3'001;
  } else if (device.backend == Backend::cpu) {
    edges.insert(edges.end(), {tuning::cpu_least_chunk, tuning::cpu_tile_bytes / shape.out});
  } else {
    edges.insert(edges.end(),
                 {tuning::map_tile(shape.widest, shape.loaded),
                  tuning::reduce_tile(shape.widest, shape.loaded), tuning::scan_tile(shape.widest),
                  tuning::select_tile(shape.widest, shape.out)});
    longest = 500'009;
  }
  std::set<std::size_t> lengths{longest};
  for (const std::size_t edge : edges) lengths.insert({edge - 1, edge, edge + 1});
  return lengths;
}

void test_row_kernel(const Kernel& kernel, const Case& samples, Device device) {
  Queue queue(device);
  std::size_t turn = 0;
  for (const std::size_t n : lengths_for(kernel, device)) {
    if (!samples.covers(n)) continue;
    const TrialOptions unusual{++turn % 3 == 0 ? 0U : 1U, turn % 3 != 1};
    for (const TrialOptions& options : {TrialOptions{}, unusual}) {
      CAPTURE(options.offset);
      CAPTURE(options.in_place);
      const Trial trial(kernel, n, device, options);
      trial.run(queue);
      if (samples.faults) CHECK_THROWS_AS(queue.wait(), Error);
      else queue.wait();
      const std::string mistake = trial.verify();
      REQUIRE_MESSAGE(mistake.empty(), mistake);
    }
  }
}

}  // namespace

void test_kernel(const char* table, const char* name, Backend backend) {
  if (backend == Backend::cuda && !need_gpu()) return;
  const Device device{backend, 0};
  const auto all = tables();
  const auto registry = std::find_if(all.begin(), all.end(), [&](const Registry* r) {
    return r->name == std::string_view(table);
  });
  REQUIRE(registry != all.end());
  const Kernel& kernel = *(*registry)->find(name);
  if (const Case* samples = case_of(kernel)) return test_row_kernel(kernel, *samples, device);
  if (kernel.family == std::string_view("sort")) return test_sort_kernel(kernel, device);
  const auto is_alike = [&](const Kernel& other) {
    return other.family == std::string_view("hash") && other.type == std::string_view(kernel.type);
  };
  test_hash_kernel(kernel,
                   static_cast<int>(std::count_if((*registry)->kernels.data(), &kernel, is_alike)),
                   device);
}

}  // namespace kiln::harness
