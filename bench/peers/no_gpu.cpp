// Takes the place of the CUDA peers in a build without them.
#include "bench/peers/order.hpp"

namespace kiln::bench::peers {

Peers gpu_dense(Queue& /*queue*/, const DenseProblem& /*problem*/) { return {}; }
Peers gpu_to_host(Queue& /*queue*/, const DenseProblem& /*problem*/, float* /*answer*/) {
  return {};
}
Peers gpu_job(Queue& /*queue*/, const JobProblem& /*problem*/) { return {}; }
Peers gpu_sort(Queue& /*queue*/, const SortProblem& /*problem*/) { return {}; }
HashPeers gpu_hash(Queue& /*queue*/, const HashProblem& /*problem*/) { return {}; }
Peers gpu_spmv(Queue& /*queue*/, const SparseProblem& /*problem*/) { return {}; }
Peers gpu_spmm(Queue& /*queue*/, const SparseProblem& /*problem*/, int /*columns*/) { return {}; }
SolverPeers gpu_solvers(Queue& /*queue*/, const SolverProblem& /*problem*/) { return {}; }
Peers on_gpu(Queue& /*queue*/, const SegmentedSortProblem& /*problem*/) { return {}; }
Peers on_gpu(Queue& /*queue*/, const TwoListProblem& /*problem*/) { return {}; }
Peers on_gpu(Queue& /*queue*/, const PartitionProblem& /*problem*/) { return {}; }
Peers on_gpu(Queue& /*queue*/, const JoinProblem& /*problem*/) { return {}; }
int gpu_arch() { return 0; }
std::optional<double> elapsed_us(Queue& /*queue*/, const std::function<void()>& /*work*/) {
  return {};
}

}  // namespace kiln::bench::peers
