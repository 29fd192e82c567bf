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
  const void* present;  ///< The keys that a hit asks for,
  const void* absent;   ///< and a miss.
  const void* values;
  void* found;
  std::uint64_t unused_key;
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

/// A job's keys are as wide as its values.
template <class Value>
using KeyFor = std::conditional_t<sizeof(Value) == 4, std::int32_t, std::int64_t>;

enum class Job : std::uint8_t {
  histogram,      ///< i32 keys; `size` i64 counts.
  scatter_add,    ///< `size` sums.
  group_by,       ///< The same, through a hash table.
  segmented_sum,  ///< `size` + 1 i32 offsets as the keys.
  sum_by_key,     ///< The totals are the output, and the keys of the runs the other.
  scan_by_key,
  unique,
  softmax,  ///< In segments of `size`.
  search,   ///< `size` sorted keys; values of the keys' type to find; i64 places.
  top_k,    ///< `size` is k; the i64 indices are the other output.
};

struct Groups {
  const void* keys = nullptr;  ///< The key of each element of the output.
  std::int64_t unused_key = 0;
  double load = 0;
};

struct JobProblem {
  Job job;
  Type type;  ///< Of the values: f32 or f64.
  std::size_t n;
  std::size_t size;
  const void* keys;
  const void* values;
  void* output;
  void* other_output = nullptr;
  std::int64_t* count = nullptr;
  Groups groups{};
};

/// A job's vectors, with their types.
template <class T>
struct TypedJob : JobProblem {
  using Key = KeyFor<T>;

  const Key* key() const { return static_cast<const Key*>(keys); }
  const std::int32_t* offset() const { return static_cast<const std::int32_t*>(keys); }
  const T* value() const { return static_cast<const T*>(values); }
  const Key* wanted() const { return static_cast<const Key*>(values); }
  const Key* group() const { return static_cast<const Key*>(groups.keys); }
  T* out() const { return static_cast<T*>(output); }
  Key* distinct() const { return static_cast<Key*>(other_output); }
  std::int64_t* place() const { return static_cast<std::int64_t*>(output); }
  std::int64_t* index() const { return static_cast<std::int64_t*>(other_output); }
};

template <class F>
Peers with_types(const JobProblem& problem, F f) {
  return problem.type == Type::f32 ? f(TypedJob<float>{problem}) : f(TypedJob<double>{problem});
}

/// With any map of the standard library's interface.
template <class Map, class T>
Peer group_by(const char* name, const TypedJob<T>& p) {
  const auto map = std::make_shared<Map>();
  return {.name = name,
          .run =
              [p, map] {
                map->erase(map->begin(), map->end());  // Unlike clear(), this keeps the memory.
                map->reserve(p.size);
                for (std::size_t i = 0; i < p.n; ++i) (*map)[p.key()[i]] += p.value()[i];
              },
          .finish =
              [p, map] {
                for (std::size_t k = 0; k < p.size; ++k) p.out()[k] = (*map)[p.group()[k]];
              }};
}

Peers gpu_job(Queue& queue, const JobProblem& problem);
Peers cpu_job(const JobProblem& problem);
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
  Peers top_k(Queue& queue, const JobProblem& problem);                    \
  Peers sort(Queue& queue, const SortProblem& problem);
namespace toolkit_cub {
KILN_CUB_PEERS
}
namespace newer_cub {
KILN_CUB_PEERS
}
#undef KILN_CUB_PEERS
HashPeers cuco_hash(Queue& queue, const HashProblem& problem);
Peers cuco_group_by(Queue& queue, const JobProblem& problem);
Peers cudnn_softmax(Queue& queue, const JobProblem& problem);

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
