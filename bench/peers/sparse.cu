// cuSPARSE's products, preprocessed, and a conjugate-gradient step from them and cuBLAS.
#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>
#include <cstring>

#include "bench/peers/cuda_support.cuh"

#define KILN_HAS_SELL (CUSPARSE_VERSION >= 12100)
#define CUSPARSE(name, ...) KILN_PEER_CALL(cusparse(), name, __VA_ARGS__)
#define CUBLAS(name, ...) KILN_PEER_CALL(cublas(), name, __VA_ARGS__)

namespace kiln::bench::peers {
namespace {

SharedLibrary open_library(const char* stem, int major) {
  const std::string name = stem + std::to_string(major);
  return SharedLibrary({name, KILN_CUDA_LIBRARY_DIR "/" + name});
}

const SharedLibrary& cusparse() {
  static const SharedLibrary library = open_library("libcusparse.so.", CUSPARSE_VER_MAJOR);
  return library;
}

const SharedLibrary& cublas() {
  static const SharedLibrary library = open_library("libcublas.so.", CUBLAS_VER_MAJOR);
  return library;
}

template <class T>
Memory upload(Queue& queue, const std::vector<T>& host) {
  const Memory memory = allocate(queue, host.size() * sizeof(T));
  check_cuda(
      cudaMemcpy(memory->data(), host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

class Product {
 public:
  Product(Queue& queue, const SparseProblem& p, cusparseSpMVAlg_t algorithm)
      : queue_(queue), algorithm_(algorithm), type_(p.type == Type::f32 ? CUDA_R_32F : CUDA_R_64F) {
    if (algorithm != CUSPARSE_SPMV_CSR_ALG1 && algorithm != CUSPARSE_SPMV_CSR_ALG2) {
      p.type == Type::f32 ? describe_slices<float>(p) : describe_slices<double>(p);
    } else {
      CUSPARSE(cusparseCreateConstCsr, &matrix_, p.rows, p.cols, p.nnz, p.offsets, p.columns,
               p.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type_);
    }
    CUSPARSE(cusparseCreateConstDnVec, &x_, p.cols, p.x, type_);
    CUSPARSE(cusparseCreateDnVec, &y_, p.rows, p.y, type_);
    std::size_t bytes = 0;
    CUSPARSE(cusparseSpMV_bufferSize, handle(), plain, one(), matrix_, x_, &zero, y_, type_,
             algorithm_, &bytes);
    scratch_ = allocate(queue, bytes);
#if CUSPARSE_VERSION >= 12300
    CUSPARSE(cusparseSpMV_preprocess, handle(), plain, one(), matrix_, x_, &zero, y_, type_,
             algorithm_, scratch_->data());
#endif
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() {
    cusparse().function<decltype(cusparseDestroySpMat)>("cusparseDestroySpMat")(matrix_);
    for (cusparseConstDnVecDescr_t vector : {x_, cusparseConstDnVecDescr_t(y_)})
      cusparse().function<decltype(cusparseDestroyDnVec)>("cusparseDestroyDnVec")(vector);
  }

  void run() const {
    CUSPARSE(cusparseSpMV, handle(), plain, one(), matrix_, x_, &zero, y_, type_, algorithm_,
             scratch_->data());
  }

#if KILN_HAS_SELL
  /// Where each slice of 32 rows starts, padded to its longest row.
  static std::vector<std::int64_t> slice_starts(const SparseProblem& p) {
    std::vector<std::int64_t> starts{0};
    for (std::size_t first = 0; first < p.rows; first += slice) {
      std::int64_t width = 0;
      for (std::size_t r = first; r < std::min(p.rows, first + slice); ++r)
        width = std::max(width, p.host_offsets[r + 1] - p.host_offsets[r]);
      starts.push_back(starts.back() + width * slice);
    }
    return starts;
  }
#endif

 private:
  [[maybe_unused]] static constexpr int slice = 32;
  static constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  static constexpr double zero = 0;  // Its bits are a float's zero too.

  const void* one() const {
    static constexpr float single = 1;
    static constexpr double wide = 1;
    return type_ == CUDA_R_32F ? static_cast<const void*>(&single) : &wide;
  }

  cusparseHandle_t handle() const {
    static cusparseHandle_t shared = nullptr;
    static cudaStream_t stream = nullptr;
    if (shared == nullptr) CUSPARSE(cusparseCreate, &shared);
    if (stream != queue_.stream()) CUSPARSE(cusparseSetStream, shared, stream = queue_.stream());
    return shared;
  }

  template <class T>
  void describe_slices([[maybe_unused]] const SparseProblem& p) {
#if KILN_HAS_SELL
    const std::vector<std::int64_t> starts = slice_starts(p);
    std::vector<int> columns(starts.back(), -1);
    std::vector<T> values(starts.back());
    for (std::size_t r = 0; r < p.rows; ++r) {
      for (std::int64_t e = p.host_offsets[r], at = starts[r / slice] + r % slice;
           e < p.host_offsets[r + 1]; ++e, at += slice) {
        columns[at] = p.host_columns[e];
        values[at] = static_cast<const T*>(p.host_values)[e];
      }
    }
    arrays_ = {upload(queue_, std::vector<int>(starts.begin(), starts.end())),
               upload(queue_, columns), upload(queue_, values)};
    CUSPARSE(cusparseCreateConstSlicedEll, &matrix_, p.rows, p.cols, p.nnz, starts.back(), slice,
             arrays_[0]->data(), arrays_[1]->data(), arrays_[2]->data(), CUSPARSE_INDEX_32I,
             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type_);
#endif
  }

  Queue& queue_;
  cusparseSpMVAlg_t algorithm_;
  cudaDataType type_;
  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseConstDnVecDescr_t x_ = nullptr;
  cusparseDnVecDescr_t y_ = nullptr;
  std::vector<Memory> arrays_;
  Memory scratch_;
};

struct CgScalars {
  double pq, next_rr, alpha, minus_alpha, beta;
};

__global__ void find_alpha(CgScalars* s, const double* rr) {
  s->alpha = s->pq != 0 ? *rr / s->pq : 0;
  s->minus_alpha = -s->alpha;
}

__global__ void find_beta(CgScalars* s, double* rr) {
  s->beta = *rr != 0 ? s->next_rr / *rr : 0;
  *rr = s->next_rr;
}

// cuBLAS has no single call for either of these.
__global__ void precondition(int n, const double* inverse_diagonal, const double* r, double* z) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) z[i] = inverse_diagonal[i] * r[i];
}

__global__ void redirect(int n, const CgScalars* s, const double* z, double* p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) p[i] = z[i] + s->beta * p[i];
}

/// All scalars stay on the device, so the step can be captured.
void cg_step(Queue& queue, const CgProblem& c, const Peer& product, CgScalars* s, double* z,
             const Memory& workspace) {
  static cublasHandle_t blas = nullptr;
  if (blas == nullptr) CUBLAS(cublasCreate_v2, &blas);
  CUBLAS(cublasSetStream_v2, blas, queue.stream());
  CUBLAS(cublasSetWorkspace_v2, blas, workspace->data(), workspace->bytes());
  CUBLAS(cublasSetPointerMode_v2, blas, CUBLAS_POINTER_MODE_DEVICE);
  const int n = int(c.product.rows);
  const auto* q = static_cast<const double*>(c.product.y);
  product.run();
  CUBLAS(cublasDdot_v2, blas, n, c.p, 1, q, 1, &s->pq);
  find_alpha<<<1, 1, 0, queue.stream()>>>(s, c.rr);
  CUBLAS(cublasDaxpy_v2, blas, n, &s->alpha, c.p, 1, c.x, 1);
  CUBLAS(cublasDaxpy_v2, blas, n, &s->minus_alpha, q, 1, c.r, 1);
  precondition<<<(n + 255) / 256, 256, 0, queue.stream()>>>(n, c.inverse_diagonal, c.r, z);
  CUBLAS(cublasDdot_v2, blas, n, c.r, 1, z, 1, &s->next_rr);
  find_beta<<<1, 1, 0, queue.stream()>>>(s, c.rr);
  redirect<<<(n + 255) / 256, 256, 0, queue.stream()>>>(n, s, z, c.p);
}

}  // namespace

Peers gpu_spmv(Queue& queue, const SparseProblem& p) {
  Peers all;
  if (!cusparse() || p.nnz == 0) return all;
  const auto add = [&](const char* name, cusparseSpMVAlg_t algorithm) {
    all.push_back(
        {name, [product = std::make_shared<Product>(queue, p, algorithm)] { product->run(); }});
  };
  add("cuSPARSE CSR 1", CUSPARSE_SPMV_CSR_ALG1);
  add("cuSPARSE CSR 2", CUSPARSE_SPMV_CSR_ALG2);
#if KILN_HAS_SELL
  // With four times the entries in padding, SELL cannot win, and may not fit.
  const auto padded = static_cast<std::size_t>(Product::slice_starts(p).back());
  if (padded >> 31 == 0 && padded < 4 * p.nnz + (1 << 20))
    add("cuSPARSE SELL", CUSPARSE_SPMV_SELL_ALG1);
#endif
  return all;
}

Peers gpu_cg(Queue& queue, const CgProblem& problem) {
  if (!cublas()) return {};
  Peers all = gpu_spmv(queue, problem.product);
  const Memory scalars = upload(queue, std::vector<CgScalars>(1));
  const Memory z = allocate(queue, problem.product.rows * sizeof(double));
  const Memory workspace = allocate(queue, 32 << 20);
  for (Peer& peer : all) {
    peer = {peer.name + " and cuBLAS", [=, &queue, product = peer] {
              cg_step(queue, problem, product, static_cast<CgScalars*>(scalars->data()),
                      static_cast<double*>(z->data()), workspace);
            }};
  }
  return all;
}

}  // namespace kiln::bench::peers
