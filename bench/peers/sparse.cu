// cuSPARSE's products, preprocessed.
#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <cusparse.h>

#include <algorithm>
#include <cstring>

#include "bench/peers/cuda_support.cuh"
#include "bench/peers/layouts.hpp"

#define KILN_HAS_SELL (CUSPARSE_VERSION >= 12100)
#define KILN_HAS_BSR (CUSPARSE_VERSION >= 12603)
#define KILN_HAS_SPMV_OP (CUSPARSE_VERSION >= 12703)
#define CUSPARSE(name, ...) KILN_PEER_CALL(cusparse(), name, __VA_ARGS__)

namespace kiln::bench::peers {
namespace {

const SharedLibrary& cusparse() {
  static const SharedLibrary library = toolkit_library("libcusparse.so.", CUSPARSE_VER_MAJOR);
  return library;
}

/// Of the library that was opened, which need not be that of the headers.
std::string cusparse_name() {
  int parts[3] = {};
  CUSPARSE(cusparseGetProperty, MAJOR_VERSION, &parts[0]);
  CUSPARSE(cusparseGetProperty, MINOR_VERSION, &parts[1]);
  CUSPARSE(cusparseGetProperty, PATCH_LEVEL, &parts[2]);
  return "cuSPARSE " + dotted(parts[0], parts[1], parts[2]);
}

cusparseHandle_t handle_for(Queue& queue) {
  static cusparseHandle_t shared = nullptr;
  static cudaStream_t stream = nullptr;
  if (shared == nullptr) CUSPARSE(cusparseCreate, &shared);
  if (stream != queue.stream()) CUSPARSE(cusparseSetStream, shared, stream = queue.stream());
  return shared;
}

constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr cusparseIndexType_t index32 = CUSPARSE_INDEX_32I;
constexpr cusparseIndexBase_t from_zero = CUSPARSE_INDEX_BASE_ZERO;
constexpr double zero = 0;  // Its bits are a float's zero too.

/// The descriptors of a product. The matrix is described by whoever knows its layout.
struct Operands {
  cudaDataType type;
  cusparseConstSpMatDescr_t matrix = nullptr;
  cusparseConstDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  std::vector<Memory> arrays;
  std::shared_ptr<void*> target;

  explicit Operands(const SparseProblem& p)
      : type(p.type == Type::f32 ? CUDA_R_32F : CUDA_R_64F), target(p.target) {
    CUSPARSE(cusparseCreateConstDnVec, &x, p.cols, p.x, type);
    CUSPARSE(cusparseCreateDnVec, &y, p.rows, p.y, type);
  }
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() {
    if (matrix != nullptr)
      cusparse().function<decltype(cusparseDestroySpMat)>("cusparseDestroySpMat")(matrix);
    for (cusparseConstDnVecDescr_t vector : {x, cusparseConstDnVecDescr_t(y)})
      cusparse().function<decltype(cusparseDestroyDnVec)>("cusparseDestroyDnVec")(vector);
  }

  void aim() const {
    if (target) CUSPARSE(cusparseDnVecSetValues, y, *target);
  }

  const void* one() const {
    static constexpr float single = 1;
    static constexpr double wide = 1;
    return type == CUDA_R_32F ? static_cast<const void*>(&single) : &wide;
  }
};
using Described = std::shared_ptr<Operands>;

Described as_csr(const SparseProblem& p) {
  const auto o = std::make_shared<Operands>(p);
  CUSPARSE(cusparseCreateConstCsr, &o->matrix, p.rows, p.cols, p.nnz, p.offsets, p.columns,
           p.values, index32, index32, from_zero, o->type);
  return o;
}

#if KILN_HAS_SELL
Described uploaded(Queue& queue, const SparseProblem& p, const HostLayout& layout) {
  const auto o = std::make_shared<Operands>(p);
  o->arrays = {upload(queue, layout.offsets), upload(queue, layout.columns),
               upload(queue, layout.values)};
  return o;
}

Described as_sell(Queue& queue, const SparseProblem& p, const HostLayout& layout) {
  const Described o = uploaded(queue, p, layout);
  CUSPARSE(cusparseCreateConstSlicedEll, &o->matrix, p.rows, p.cols, p.nnz, layout.columns.size(),
           sell_slice, o->arrays[0]->data(), o->arrays[1]->data(), o->arrays[2]->data(), index32,
           index32, from_zero, o->type);
  return o;
}
#endif

#if KILN_HAS_BSR
Described as_bsr(Queue& queue, const SparseProblem& p, const HostLayout& layout, int size,
                 cusparseOrder_t order) {
  const Described o = uploaded(queue, p, layout);
  CUSPARSE(cusparseCreateConstBsr, &o->matrix, p.rows / size, p.cols / size, layout.columns.size(),
           size, size, o->arrays[0]->data(), o->arrays[1]->data(), o->arrays[2]->data(), index32,
           index32, from_zero, o->type, order);
  return o;
}
#endif

Peer product(Queue& queue, const std::string& name, const Described& o,
             cusparseSpMVAlg_t algorithm) {
  std::size_t bytes = 0;
  CUSPARSE(cusparseSpMV_bufferSize, handle_for(queue), plain, o->one(), o->matrix, o->x, &zero,
           o->y, o->type, algorithm, &bytes);
  const Memory scratch = allocate(queue, bytes);
#if CUSPARSE_VERSION >= 12300
  CUSPARSE(cusparseSpMV_preprocess, handle_for(queue), plain, o->one(), o->matrix, o->x, &zero,
           o->y, o->type, algorithm, scratch->data());
#endif
  return {cusparse_name() + " " + name, [=, &queue] {
            o->aim();
            CUSPARSE(cusparseSpMV, handle_for(queue), plain, o->one(), o->matrix, o->x, &zero, o->y,
                     o->type, algorithm, scratch->data());
          }};
}

#if KILN_HAS_SPMV_OP
/// Later versions take an algorithm before the last argument, and get their default.
template <class Function, class Last, class... First>
void call_any_version(const char* name, Last last, First... first) {
  Function* function = cusparse().function<Function>(name);
  if constexpr (std::is_invocable_v<Function, First..., Last>)
    check_status(function(first..., last), name);
  else check_status(function(first..., {}, last), name);
}

Peer planned_product(Queue& queue, const Described& o) {
  std::size_t bytes = 0;
  call_any_version<decltype(cusparseSpMVOp_bufferSize)>("cusparseSpMVOp_bufferSize", &bytes,
                                                        handle_for(queue), plain, o->matrix, o->x,
                                                        o->y, o->y, o->type);
  const Memory scratch = allocate(queue, bytes);
  cusparseSpMVOpDescr_t made = nullptr;
  call_any_version<decltype(cusparseSpMVOp_createDescr)>(
      "cusparseSpMVOp_createDescr", scratch->data(), handle_for(queue), &made, plain, o->matrix,
      o->x, o->y, o->y, o->type);
  const std::shared_ptr<cusparseSpMVOpDescr> description(
      made,
      cusparse().function<decltype(cusparseSpMVOp_destroyDescr)>("cusparseSpMVOp_destroyDescr"));
  cusparseSpMVOpPlan_t planned = nullptr;
  CUSPARSE(cusparseSpMVOp_createPlan, handle_for(queue), made, &planned, nullptr, 0);
  const auto destroy =
      cusparse().function<decltype(cusparseSpMVOp_destroyPlan)>("cusparseSpMVOp_destroyPlan");
  const std::shared_ptr<cusparseSpMVOpPlan> plan(
      planned, [destroy, description, scratch](cusparseSpMVOpPlan_t done) { destroy(done); });
  return {cusparse_name() + " SpMVOp", [=, &queue] {
            o->aim();
            CUSPARSE(cusparseSpMVOp, handle_for(queue), plan.get(), o->one(), &zero, o->x, o->y,
                     o->y);
          }};
}
#endif

/// Its failure is reported when it is first run, and costs no other peer.
template <class Make>
void add(Peers& all, const std::string& name, Make make) {
  try {
    all.push_back(make(name));
  } catch (const std::runtime_error& error) {
    all.push_back({"cuSPARSE " + name, [error] { throw error; }});
  }
}

using Block = std::shared_ptr<cusparseDnMatDescr>;

Block row_major(std::size_t rows, int columns, const void* data, cudaDataType type) {
  cusparseDnMatDescr_t made = nullptr;
  CUSPARSE(cusparseCreateDnMat, &made, rows, columns, columns, const_cast<void*>(data), type,
           CUSPARSE_ORDER_ROW);
  return {made, cusparse().function<decltype(cusparseDestroyDnMat)>("cusparseDestroyDnMat")};
}

Described as_coo(Queue& queue, const SparseProblem& p) {
  std::vector<std::int32_t> rows(p.nnz);
  for (std::size_t r = 0; r < p.rows; ++r)
    std::fill(rows.begin() + p.host_offsets[r], rows.begin() + p.host_offsets[r + 1], r);
  const auto o = std::make_shared<Operands>(p);
  o->arrays = {upload(queue, rows)};
  CUSPARSE(cusparseCreateConstCoo, &o->matrix, p.rows, p.cols, p.nnz, o->arrays[0]->data(),
           p.columns, p.values, index32, from_zero, o->type);
  return o;
}

Peer block_product(Queue& queue, const std::string& name, const SparseProblem& p, int columns,
                   const Described& o, cusparseSpMMAlg_t algorithm) {
  const Block x = row_major(p.cols, columns, p.x, o->type);
  const Block y = row_major(p.rows, columns, p.y, o->type);
  std::size_t bytes = 0;
  CUSPARSE(cusparseSpMM_bufferSize, handle_for(queue), plain, plain, o->one(), o->matrix, x.get(),
           &zero, y.get(), o->type, algorithm, &bytes);
  const Memory scratch = allocate(queue, bytes);
  CUSPARSE(cusparseSpMM_preprocess, handle_for(queue), plain, plain, o->one(), o->matrix, x.get(),
           &zero, y.get(), o->type, algorithm, scratch->data());
  return {cusparse_name() + " " + name, [=, &queue] {
            CUSPARSE(cusparseSpMM, handle_for(queue), plain, plain, o->one(), o->matrix, x.get(),
                     &zero, y.get(), o->type, algorithm, scratch->data());
          }};
}

}  // namespace

Peers gpu_spmv(Queue& queue, const SparseProblem& p) {
  Peers all;
  if (!cusparse() || p.nnz == 0) return all;
  add(all, "CSR 1",
      [&](const auto& name) { return product(queue, name, as_csr(p), CUSPARSE_SPMV_CSR_ALG1); });
  add(all, "CSR 2",
      [&](const auto& name) { return product(queue, name, as_csr(p), CUSPARSE_SPMV_CSR_ALG2); });
#if KILN_HAS_SELL
  if (const auto layout = sliced(p)) {
    add(all, "SELL", [&](const auto& name) {
      return product(queue, name, as_sell(queue, p, *layout), CUSPARSE_SPMV_SELL_ALG1);
    });
  }
#endif
#if KILN_HAS_BSR
  for (int size = 2; size <= 8; ++size) {
    auto layout = blocked(p, size);
    if (!layout) continue;
    for (const cusparseOrder_t order : {CUSPARSE_ORDER_ROW, CUSPARSE_ORDER_COL}) {
      if (order == CUSPARSE_ORDER_COL) transpose_blocks(*layout, size, size_of(p.type));
      add(all,
          "BSR " + std::to_string(size) +
              (order == CUSPARSE_ORDER_COL ? " by columns" : " by rows"),
          [&](const auto& name) {
            return product(queue, name, as_bsr(queue, p, *layout, size, order),
                           CUSPARSE_SPMV_BSR_ALG1);
          });
    }
  }
#endif
#if KILN_HAS_SPMV_OP
  if (p.type == Type::f64)
    add(all, "SpMVOp", [&](const auto&) { return planned_product(queue, as_csr(p)); });
#endif
  return all;
}

Peers gpu_spmm(Queue& queue, const SparseProblem& p, int columns) {
  Peers all;
  if (!cusparse() || p.nnz == 0) return all;
  for (const auto& [label, algorithm] : {std::pair("CSR 1", CUSPARSE_SPMM_CSR_ALG1),
                                         {"CSR 2", CUSPARSE_SPMM_CSR_ALG2},
                                         {"CSR 3", CUSPARSE_SPMM_CSR_ALG3},
                                         {"COO 4", CUSPARSE_SPMM_COO_ALG4}}) {
    add(all, label, [&, algorithm = algorithm](const auto& name) {
      return block_product(queue, name, p, columns,
                           algorithm == CUSPARSE_SPMM_COO_ALG4 ? as_coo(queue, p) : as_csr(p),
                           algorithm);
    });
  }
  return all;
}

}  // namespace kiln::bench::peers
