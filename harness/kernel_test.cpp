#include "harness/kernel_test.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "harness/trial.hpp"
#include "kernels/tuning.hpp"
#include "runtime/family.hpp"

namespace kiln::harness {
namespace {

/// Below, at and above every size at which the kernel changes its path.
std::set<std::size_t> lengths_for(const Kernel& kernel, Device device) {
  const std::size_t tile = kernel.code.family->tile(kernel.code, device.backend);
  const std::size_t edges[] = {1, 32, sample_count, skeleton::tuning::cpu_block, tile};
  const std::size_t longest = (device.backend == Backend::cpu ? 9 : 41) * tile + 77;
  std::set<std::size_t> lengths{longest};
  if (device.backend == Backend::cuda) lengths.insert({tile / 3, 25 * tile + 5});  // Shorter tiles.
  for (const std::size_t edge : edges) lengths.insert({edge - 1, edge, edge + 1});
  return lengths;
}

bool wait_throws(Queue& queue) {
  try {
    queue.wait();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void test_row_kernel(const Kernel& kernel, Device device) {
  if (samples_of(kernel).is_endless) return skip("no samples were found that keep its loops short");
  Queue queue(device);
  std::size_t turn = 0;
  bool is_judged = false;
  for (const std::size_t n : lengths_for(kernel, device)) {
    const TrialOptions unusual{++turn % 3 == 0 ? 0U : 1U, turn % 3 != 1};
    for (const TrialOptions& options : {TrialOptions{}, unusual}) {
      CAPTURE(n);
      CAPTURE(options.offset);
      CAPTURE(options.in_place);
      const Trial trial(kernel, n, device, options);
      trial.run(queue);
      const bool threw = wait_throws(queue);
      const Verdict verdict = trial.verify();
      REQUIRE_MESSAGE(verdict.mistake.empty(), verdict.mistake);
      REQUIRE(threw == verdict.strays);
      is_judged |= n > sample_count + 1 && !verdict.is_blind;
    }
  }
  if (!is_judged) skip("a result depends so much on rounding that the reference cannot judge it");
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
  if (reference_of(kernel) != nullptr) return test_row_kernel(kernel, device);
  const std::map<std::string_view, void (*)(const Kernel&, Device)> own_tests{
      {"sort", test_sort_kernel},
      {"top_k", test_top_k_kernel},
      {"segmented_sort", test_segmented_sort_kernel},
      {"merge", test_merge_kernel},
      {"partition", test_partition_kernel},
      {"join", test_join_kernel},
      {"blocks", test_blocks_kernel}};
  if (own_tests.contains(kernel.family)) return own_tests.at(kernel.family)(kernel, device);
  const auto is_alike = [&](const Kernel& other) {
    return other.family == std::string_view("hash") && other.type == std::string_view(kernel.type);
  };
  test_hash_kernel(kernel,
                   static_cast<int>(std::count_if((*registry)->kernels.data(), &kernel, is_alike)),
                   device);
}

}  // namespace kiln::harness
