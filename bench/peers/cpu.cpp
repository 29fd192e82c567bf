// The standard library, Abseil, Eigen and MKL.
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"
#include "harness/typed.hpp"

#if KILN_PEER_ABSEIL
#include <absl/container/flat_hash_map.h>
#endif
#if KILN_PEER_EIGEN
#include <Eigen/SparseCore>
#endif

namespace kiln::bench::peers {
namespace {

// The few declarations of mkl_spblas.h that are needed, so that MKL need not be present at build
// time.
struct MklDescription {
  int type = 20;  // SPARSE_MATRIX_TYPE_GENERAL
  int mode = 42;
  int diagonal = 50;
};
constexpr int mkl_no_transpose = 10;

template <class T>
void add_mkl(const SparseProblem& p, Peers& all) {
  setenv("MKL_THREADING_LAYER", "GNU", 0);  // It then shares kiln's OpenMP threads.
  static const SharedLibrary mkl({"libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"});
  if (!KILN_PEERS || !mkl || p.nnz == 0) return;
  constexpr bool single = std::is_same_v<T, float>;
  const auto create =
      mkl.function<int(void**, int, int, int, const int*, const int*, const int*, const void*)>(
          single ? "mkl_sparse_s_create_csr" : "mkl_sparse_d_create_csr");
  const auto multiply = mkl.function<int(int, T, void*, MklDescription, const void*, T, void*)>(
      single ? "mkl_sparse_s_mv" : "mkl_sparse_d_mv");
  mkl.function<void(int)>("MKL_Set_Num_Threads")(omp_get_max_threads());
  void* handle = nullptr;
  check_status(
      create(&handle, 0, int(p.rows), int(p.cols), p.offsets, p.offsets + 1, p.columns, p.values),
      "mkl_sparse_create_csr");
  const std::shared_ptr<void> matrix(handle, mkl.function<int(void*)>("mkl_sparse_destroy"));
  check_status(mkl.function<int(void*, int, MklDescription, int)>("mkl_sparse_set_mv_hint")(
                   handle, mkl_no_transpose, {}, 1'000'000),
               "mkl_sparse_set_mv_hint");
  check_status(mkl.function<int(void*)>("mkl_sparse_optimize")(handle), "mkl_sparse_optimize");
  all.push_back({"MKL", [=] {
                   check_status(multiply(mkl_no_transpose, 1, matrix.get(), {}, p.x, 0, p.y),
                                "mkl_sparse_mv");
                 }});
}

template <class T>
Peers spmv_peers(const SparseProblem& p) {
  Peers all;
#if KILN_PEER_EIGEN
  all.push_back({"Eigen", [p] {
                   using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
                   const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
                       p.rows, p.cols, p.nnz, p.offsets, p.columns,
                       static_cast<const T*>(p.values));
                   Eigen::Map<Vector>(static_cast<T*>(p.y), p.rows).noalias() =
                       matrix * Eigen::Map<const Vector>(static_cast<const T*>(p.x), p.cols);
                 }});
#endif
  add_mkl<T>(p, all);
  return all;
}

template <class T>
void add_scans(const DenseProblem& p, Peers& all) {
  if (p.inputs.empty()) return;
  const auto* in = static_cast<const T*>(p.inputs[0]);
  auto* out = static_cast<T*>(p.output);
  const T init = harness::from_bits<T>(p.scalar);
  const std::size_t n = p.n;
  if (p.is("exclusive_sum element T 0", type_of<T>))
    all.push_back({"std::exclusive_scan", [=] { std::exclusive_scan(in, in + n, out, init); }});
  if (p.is("inclusive_sum element T 0", type_of<T>))
    all.push_back({"std::inclusive_scan",
                   [=] { std::inclusive_scan(in, in + n, out, std::plus<>(), init); }});
}

}  // namespace

Peers cpu_dense(const DenseProblem& problem) {
  Peers all;
  add_scans<float>(problem, all);
  add_scans<double>(problem, all);
  add_scans<std::uint32_t>(problem, all);
  add_scans<std::uint64_t>(problem, all);
  return all;
}

Peers cpu_sort(const SortProblem& problem) {
  if (problem.value_bytes > 0) return {};
  return {{"std::sort", [=] {
             harness::with_type(problem.key, [&]<class K>(K) {
               if constexpr (sizeof(K) >= 4)
                 std::sort(static_cast<K*>(problem.keys),
                           static_cast<K*>(problem.keys) + problem.n);
             });
           }}};
}

HashPeers cpu_hash([[maybe_unused]] const HashProblem& p) {
#if KILN_PEER_ABSEIL
  const auto map = std::make_shared<absl::flat_hash_map<std::uint32_t, std::uint32_t>>();
  const auto finder = [=](const std::uint32_t* keys) {
    return Peer{"absl::flat_hash_map", [=] {
                  for (std::size_t i = 0; i < p.n; ++i) {
                    const auto found = map->find(keys[i]);
                    p.found[i] = found != map->end() ? found->second : 0;
                  }
                }};
  };
  const auto clear = [=] {
    // Unlike clear(), this keeps the memory, already touched.
    map->erase(map->begin(), map->end());
    map->reserve(p.n);
  };
  const auto insert = [=] {
    for (std::size_t i = 0; i < p.n; ++i) map->insert_or_assign(p.keys[i], p.values[i]);
  };
  return {clear, {"absl::flat_hash_map", insert}, finder(p.keys), finder(p.absent)};
#else
  return {};
#endif
}

Peers cpu_spmv(const SparseProblem& problem) {
  return problem.type == Type::f32 ? spmv_peers<float>(problem) : spmv_peers<double>(problem);
}

}  // namespace kiln::bench::peers
