// The standard library, Abseil, Highway, Eigen and MKL.
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <numeric>
#ifdef __GLIBCXX__
#include <parallel/numeric>
#endif

#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"
#include "harness/typed.hpp"
#include "kernels/host/isas.hpp"
#include "runtime/environment.hpp"

#if KILN_PEER_ABSEIL
#include <absl/container/flat_hash_map.h>
#endif

namespace kiln::bench::peers {

using EigenProduct = void(const SparseProblem&);
EigenProduct KILN_DECLARE_ISAS(eigen_product);
using EigenBlockProduct = void(const SparseProblem&, int columns);
EigenBlockProduct KILN_DECLARE_ISAS(eigen_block_product);
using EigenSolver = void(const SolverProblem&, int iterations);
EigenSolver KILN_DECLARE_ISAS(eigen_cg);
using EigenSum = void(const DenseProblem&, Type);
EigenSum KILN_DECLARE_ISAS(eigen_sum);

namespace {

std::string standard(const char* function) {
#ifdef _GLIBCXX_RELEASE
  return function + (", libstdc++ " + std::to_string(_GLIBCXX_RELEASE));
#else
  return function + (", libc++ " + std::to_string(_LIBCPP_VERSION));
#endif
}

// The few declarations of mkl_spblas.h that are needed, so that MKL need not be present at build
// time.
struct MklDescription {
  int type = 20;  // SPARSE_MATRIX_TYPE_GENERAL
  int mode = 42;
  int diagonal = 50;
};
struct MklVersion {
  int year = 0;
  int minor = 0;
  int update = 0;
  char rest[116] = {};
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
  MklVersion version;
  mkl.function<void(MklVersion*)>("MKL_Get_Version")(&version);
  all.push_back({"MKL " + std::to_string(version.year) + "." + std::to_string(version.update), [=] {
                   check_status(multiply(mkl_no_transpose, 1, matrix.get(), {}, p.x, 0, p.y),
                                "mkl_sparse_mv");
                 }});
}

#if KILN_PEER_EIGEN
std::string eigen_name() {
  return std::string("Eigen " KILN_EIGEN_VERSION " for ") + detail::cpu_isa_name();
}
#endif

template <class T>
Peers spmv_peers(const SparseProblem& p) {
  Peers all;
#if KILN_PEER_EIGEN
  EigenProduct* const builds[] = {KILN_EACH_ISA(eigen_product)};
  all.push_back({eigen_name(), [p, product = builds[detail::cpu_isa()]] { product(p); }});
#endif
  add_mkl<T>(p, all);
  return all;
}

template <class T>
void add_scans(const DenseProblem& p, Peers& all) {
  const auto* in = static_cast<const T*>(p.inputs[0]);
  auto* out = static_cast<T*>(p.output);
  const T init = harness::from_bits<T>(p.scalar);
  const std::size_t n = p.n;
  const bool is_exclusive = p.is("exclusive_sum element T 0", type_of<T>);
  if (is_exclusive) {
    all.push_back(
        {standard("std::exclusive_scan"), [=] { std::exclusive_scan(in, in + n, out, init); }});
  } else if (p.is("inclusive_sum element T 0", type_of<T>)) {
    all.push_back({standard("std::inclusive_scan"),
                   [=] { std::inclusive_scan(in, in + n, out, std::plus<>(), init); }});
  } else {
    return;
  }
#ifdef __GLIBCXX__
  if (init != 0 || omp_get_max_threads() == 1) return;  // It takes no initial value.
  all.push_back({standard("__gnu_parallel::partial_sum"), [=, skip = int(is_exclusive)] {
                   *out = 0;
                   __gnu_parallel::partial_sum(in, in + n - skip, out + skip);
                 }});
#endif
}

template <class T>
void add_dense(const DenseProblem& p, Peers& all) {
  if (p.inputs.empty()) return;
  add_scans<T>(p, all);
  if (p.is("select element T 0 greater bool 0 element T 0 scalar T 1", type_of<T>)) {
    all.push_back({standard("std::copy_if"), [p, least = harness::from_bits<T>(p.scalar)] {
                     const auto* in = static_cast<const T*>(p.inputs[0]);
                     auto* out = static_cast<T*>(p.output);
                     *static_cast<std::int64_t*>(p.result) =
                         std::copy_if(in, in + p.n, out, [=](T x) { return x > least; }) - out;
                   }});
  }
#if KILN_PEER_EIGEN
  EigenSum* const builds[] = {KILN_EACH_ISA(eigen_sum)};
  if (p.is("sum element T 0", type_of<T>))
    all.push_back({eigen_name(), [p, sum = builds[detail::cpu_isa()]] { sum(p, type_of<T>); }});
#endif
}

/// Through `hwy::Sorter`, which every release has. It is a pointer, and its order an empty tag.
void add_vqsort(const SortProblem& p, Peers& all) {
  static const SharedLibrary highway({"libhwy_contrib.so.1"});
  if (!KILN_PEERS || !highway) return;
  static std::array<void*, 1> sorter{};
  if (sorter[0] == nullptr) highway.function<void(void*)>("_ZN3hwy6SorterC1Ev")(&sorter);
  const char key = p.key == Type::f32   ? 'f'
                   : p.key == Type::f64 ? 'd'
                   : p.key == Type::u32 ? 'j'
                                        : 'm';
  const std::string symbol = std::string("_ZNK3hwy6SorterclEP") + key + "mNS_13SortAscendingE";
  all.push_back({"vqsort, Highway " + highway.version(),
                 [p, sort = highway.function<void(void*, void*, std::size_t)>(symbol.c_str())] {
                   sort(&sorter, p.keys, p.n);
                 }});
}

/// It gets the pairs side by side, as suits it.
template <class K, class V>
Peer pair_sort(const SortProblem& p) {
  using Pairs = std::vector<std::pair<K, V>>;
  auto* keys = static_cast<K*>(p.keys);
  auto* values = static_cast<V*>(p.values);
  const auto given = std::make_shared<Pairs>(p.n);
  for (std::size_t i = 0; i < p.n; ++i) (*given)[i] = {keys[i], values[i]};
  const auto pairs = std::make_shared<Pairs>();
  return {.name = standard("std::stable_sort"),
          .run = [=] { std::ranges::stable_sort(*pairs, {}, &Pairs::value_type::first); },
          .reset = [=] { *pairs = *given; },
          .finish =
              [=] {
                for (std::size_t i = 0; i < p.n; ++i) std::tie(keys[i], values[i]) = (*pairs)[i];
              }};
}

#if KILN_PEER_ABSEIL
constexpr const char* abseil_name = "absl::flat_hash_map " KILN_ABSEIL_VERSION;

template <class W>
HashPeers abseil_map(const HashProblem& p) {
  const char* name = abseil_name;
  const auto map = std::make_shared<absl::flat_hash_map<W, W>>();
  const auto finder = [=](const void* keys) {
    return [=] {
      for (std::size_t i = 0; i < p.n; ++i) {
        const auto found = map->find(static_cast<const W*>(keys)[i]);
        static_cast<W*>(p.found)[i] = found != map->end() ? found->second : 0;
      }
    };
  };
  const auto clear = [=] {
    // Unlike clear(), this keeps the memory, already touched.
    map->erase(map->begin(), map->end());
    map->reserve(p.n);
  };
  const auto insert = [=] {
    for (std::size_t i = 0; i < p.n; ++i)
      map->insert_or_assign(static_cast<const W*>(p.keys)[i], static_cast<const W*>(p.values)[i]);
  };
  return {{{name, insert, clear, finder(p.keys)}},
          {{name, finder(p.present)}},
          {{name, finder(p.absent)}}};
}
#endif

}  // namespace

Peers cpu_dense(const DenseProblem& problem) {
  Peers all;
  add_dense<float>(problem, all);
  add_dense<double>(problem, all);
  add_dense<std::uint32_t>(problem, all);
  add_dense<std::uint64_t>(problem, all);
  return all;
}

/// Where there is vqsort, std::sort would only take ten times as long to lose.
Peers cpu_sort(const SortProblem& p) {
  Peers all;
  if (p.value_bytes > 0) {
    harness::with_type(p.key, [&]<class K>(K) {
      if constexpr (sizeof(K) >= 4)
        all = {p.value_bytes == 8 ? pair_sort<K, std::uint64_t>(p)
                                  : pair_sort<K, std::uint32_t>(p)};
    });
    return all;
  }
  add_vqsort(p, all);
  if (!all.empty()) return all;
  return {{standard("std::sort"), [=] {
             harness::with_type(p.key, [&]<class K>(K) {
               if constexpr (sizeof(K) >= 4)
                 std::sort(static_cast<K*>(p.keys), static_cast<K*>(p.keys) + p.n);
             });
           }}};
}

Peers cpu_job(const JobProblem& problem) {
#if KILN_PEER_ABSEIL
  if (problem.job == Job::group_by) {
    return with_types(problem, []<class T>(const TypedJob<T>& p) {
      return Peers{group_by<absl::flat_hash_map<KeyFor<T>, T>>(abseil_name, p)};
    });
  }
#endif
  return plain_loop(problem);
}

HashPeers cpu_hash([[maybe_unused]] const HashProblem& p) {
#if KILN_PEER_ABSEIL
  return p.type == Type::u32 ? abseil_map<std::uint32_t>(p) : abseil_map<std::uint64_t>(p);
#else
  return {};
#endif
}

Peers cpu_spmv(const SparseProblem& problem) {
  return problem.type == Type::f32 ? spmv_peers<float>(problem) : spmv_peers<double>(problem);
}

Peers cpu_spmm([[maybe_unused]] const SparseProblem& p, [[maybe_unused]] int columns) {
#if KILN_PEER_EIGEN
  EigenBlockProduct* const builds[] = {KILN_EACH_ISA(eigen_block_product)};
  return {{eigen_name(), [=, product = builds[detail::cpu_isa()]] { product(p, columns); }}};
#else
  return {};
#endif
}

SolverPeers cpu_solvers([[maybe_unused]] const SolverProblem& p) {
#if KILN_PEER_EIGEN
  EigenSolver* const builds[] = {KILN_EACH_ISA(eigen_cg)};
  if (p.method == SolveMethod::cg)
    return {
        {eigen_name(), [p, cg = builds[detail::cpu_isa()]](int iterations) { cg(p, iterations); }}};
#endif
  return {};
}

}  // namespace kiln::bench::peers
