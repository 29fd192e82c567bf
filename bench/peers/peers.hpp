// The libraries that kiln is measured against. A peer works on the same memory as kiln, so the same
// check judges it. Where a library is absent, or lacks the operation, the list is empty.
#pragma once

#include <functional>
#include <kiln/solve.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln::bench::peers {

struct Peer {
  std::string name;  ///< With its version.
  std::function<void()> run;
  std::function<void()> reset{};   ///< If set, it takes the place of the check's.
  std::function<void()> finish{};  ///< Puts the result where the check looks. It is not timed.
  bool has_result = true;          ///< A limit of the hardware has none.
};
using Peers = std::vector<Peer>;

inline std::string dotted(int major, int minor, int patch) {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

struct DenseProblem {
  std::string form;  ///< A peer serves every row that has its form, whatever the row's name.
  std::size_t n = 0;
  std::vector<const void*> inputs{};
  std::uint64_t scalar = 0;
  void* output = nullptr;
  void* result = nullptr;

  /// Whether the form is `pattern`, with each T standing for `type`.
  bool is(std::string_view pattern, Type type) const {
    std::string expanded;
    for (const char c : pattern)
      expanded += c == 'T' ? std::string(name_of(type)) : std::string(1, c);
    return form == expanded;
  }
};

struct SortProblem {
  Type key;
  std::size_t n;
  void* keys;
  void* values;
  int value_bytes;
};

/// Keys and values have one type. No value is 0.
struct HashProblem {
  Type type;
  std::size_t n;
  double load;
  std::size_t slots;
  const void* keys;
  const void* absent;
  const void* values;
  void* found;
  std::uint32_t unused_key;
};

struct HashPeers {
  Peers insert, hit, miss;
};

struct SparseProblem {
  Type type;
  std::size_t rows, cols, nnz;
  const std::int32_t* offsets;
  const std::int32_t* columns;
  const void* values;
  const void* x;
  void* y;
  const std::int64_t* host_offsets;
  const std::int32_t* host_columns;
  const void* host_values;
  std::shared_ptr<void*> target{};  ///< If set, it says anew for each product where y is.
};

constexpr int solver_restart = 30;

/// With Jacobi's preconditioner, and from x = 0.
struct SolverProblem {
  SolveMethod method;
  SparseProblem product;  ///< Without vectors.
  const double* inverse_diagonal;
  const double* b;
  double* x;
};

struct SolverPeer {
  std::string name;
  std::function<void(int iterations)> run;
};
using SolverPeers = std::vector<SolverPeer>;

enum class Job : std::uint8_t {
  histogram,      ///< i32 keys; `size` i64 counts.
  scatter_add,    ///< i32 keys and f32 values; `size` sums.
  group_by,       ///< The same, to a hash table.
  segmented_sum,  ///< `size` + 1 i32 offsets as the keys, and f32 values.
  sum_by_key,     ///< i32 keys and f32 values; the totals are the output.
  scan_by_key,
  unique,
  softmax,  ///< f32 values, in segments of `size`.
  search,   ///< `size` sorted i32 keys; i32 values to find; i64 places.
  top_k,    ///< f32 values; `size` is k; their i64 indices are the other output.
};

struct JobProblem {
  Job job;
  std::size_t n;
  std::size_t size;
  const std::int32_t* keys;
  const void* values;
  void* output;
  void* other_output = nullptr;
  std::int64_t* count = nullptr;
};

Peers gpu_job(Queue& queue, const JobProblem& problem);
/// The loop or standard algorithm that a user would write, on one thread.
Peers plain_loop(const JobProblem& problem);

Peers gpu_dense(Queue& queue, const DenseProblem& problem);
Peers gpu_to_host(Queue& queue, const DenseProblem& problem, float* answer);
Peers gpu_sort(Queue& queue, const SortProblem& problem);
HashPeers gpu_hash(Queue& queue, const HashProblem& problem);
Peers gpu_spmv(Queue& queue, const SparseProblem& problem);
Peers gpu_spmm(Queue& queue, const SparseProblem& problem, int columns);
SolverPeers gpu_solvers(Queue& queue, const SolverProblem& problem);

// These are built against the toolkit's CCCL, and again against the one that -Dcccl names.
#define KILN_CUB_PEERS                                                     \
  Peers dense(Queue& queue, const DenseProblem& problem);                  \
  Peers to_host(Queue& queue, const DenseProblem& problem, float* answer); \
  Peers job(Queue& queue, const JobProblem& problem);                      \
  Peers sort(Queue& queue, const SortProblem& problem);
namespace toolkit_cub {
KILN_CUB_PEERS
}
namespace newer_cub {
KILN_CUB_PEERS
}
#undef KILN_CUB_PEERS
HashPeers cuco_hash(Queue& queue, const HashProblem& problem);

/// The architecture that CUB and Thrust were compiled and tuned for, such as 90; or 0.
int gpu_arch();

/// Between two CUDA events around the work; nothing in a build without the GPU peers.
std::optional<double> elapsed_us(Queue& queue, const std::function<void()>& work);

Peers cpu_dense(const DenseProblem& problem);
Peers cpu_sort(const SortProblem& problem);
HashPeers cpu_hash(const HashProblem& problem);
Peers cpu_spmv(const SparseProblem& problem);
Peers cpu_spmm(const SparseProblem& problem, int columns);
SolverPeers cpu_solvers(const SolverProblem& problem);

}  // namespace kiln::bench::peers
