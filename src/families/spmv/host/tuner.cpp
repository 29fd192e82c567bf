// The opt-in tuner: builds each candidate layout and times its product.
#include <algorithm>
#include <chrono>

#include "families/spmv/host/choice.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

std::vector<SparseOptions> candidates(const CsrArrays& arrays, const SparseOptions& given,
                                      bool on_gpu, bool borrow) {
  constexpr std::size_t hopeless_per_lane = 4096;
  const bool may_csr = given.format != Format::hll && given.hack_size == 0;
  const bool may_hll = given.format != Format::csr && !given.balanced && !borrow;
  const auto allows = [](int fixed, int value) { return fixed == 0 || fixed == value; };
  std::vector<SparseOptions> all;
  for (const Kernel& kernel : spmv_kernels(arrays.type)) {
    const int size = kernel.code.size;
    if (kernel.code.family == &hll_family && may_hll && allows(given.hack_size, size)) {
      for (int threads = 1; threads <= (on_gpu ? 8 : 1); threads *= 2) {
        if (allows(given.threads_per_row, threads)) all.push_back({Format::hll, size, threads});
      }
    } else if (kernel.code.family == &csr_balanced_family && may_csr &&
               given.threads_per_row == 0) {
      all.push_back({Format::csr, 0, 0, true});
    } else if (kernel.code.family == &csr_lanes_family && may_csr && on_gpu && !given.balanced &&
               allows(given.threads_per_row, size) &&
               arrays.longest_row < hopeless_per_lane * size) {
      all.push_back({Format::csr, 0, size});
    }
  }
  if (all.empty()) all.push_back(given);
  for (SparseOptions& candidate : all) candidate.products = given.products;
  return all;
}

/// The least time of several replays of a few products; a graph keeps the launches out of it.
double seconds_for(Queue& queue, Container& matrix, Type type, const Range& x, const Range& y) {
  const Argument operand = Access::argument({ArgumentKind::matrix, {&matrix, 1, type, x.device}});
  const Graph products = queue.capture([&] {
    for (int k = 0; k < 8; ++k) multiply_vector(&queue, operand, x, y);
  });
  double best = highest<double>;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    products.replay();
    queue.wait();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

Chosen tune_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                   bool borrow) {
  const Device device = queue.device();
  const Buffer x(arrays.cols, size_of(arrays.type), device);
  const Buffer y(arrays.rows(), size_of(arrays.type), device);
  set_bytes(queue, x.data(), 0x3f, x.bytes());  // An ordinary number in either width.
  Queue timer(device);
  Chosen best;
  double best_seconds = highest<double>;
  const auto all = candidates(arrays, options, queue.gpu() != nullptr, borrow);
  for (const SparseOptions& candidate : all) {
    Chosen trial = choose_layout(queue, arrays, candidate, borrow, refinements_for(queue));
    const double seconds = seconds_for(timer, trial.storage.operand, arrays.type,
                                       {x.data(), arrays.cols, arrays.type, device},
                                       {y.data(), arrays.rows(), arrays.type, device});
    if (seconds < best_seconds) {
      best = std::move(trial);
      best_seconds = seconds;
    }
  }
  best.layout.reason = text_of("it was the fastest of ", all.size(), " candidates when timed");
  return best;
}

}  // namespace kiln::detail
