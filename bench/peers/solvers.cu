// Krylov methods from cuSPARSE and cuBLAS. Every scalar stays on the device and nothing tests for
// convergence, so a graph holds a whole solve. What cuBLAS has no single call for is one kernel.
#include <cublas_v2.h>

#include "bench/peers/cuda_support.cuh"

#define CUBLAS(name, ...) KILN_PEER_CALL(cublas(), name, handle_, __VA_ARGS__)

namespace kiln::bench::peers {
namespace {

const SharedLibrary& cublas() {
  static const SharedLibrary library = toolkit_library("libcublas.so.", CUBLAS_VER_MAJOR);
  return library;
}

constexpr int room = solver_restart + 1;

struct Scalars {
  double one, minus_one, zero;
  double rho, next_rho, dot, square, alpha, minus_alpha, beta, omega, minus_omega;
  double h[room], again[room], cosines[room], sines[room], side[room], triangle[room * room];
};

__global__ void set_constants(Scalars* s) {
  s->one = s->rho = s->alpha = s->omega = 1;
  s->minus_one = -1;
  s->zero = 0;
}

__global__ void find_alpha(Scalars* s) {
  s->rho = s->next_rho;
  s->alpha = s->rho / s->dot;
  s->minus_alpha = -s->alpha;
}

__global__ void find_omega(Scalars* s) {
  s->omega = s->dot / s->square;
  s->minus_omega = -s->omega;
}

__device__ int element() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void precondition(int n, const double* inverse, const double* r, double* z) {
  if (const int i = element(); i < n) z[i] = inverse[i] * r[i];
}

__global__ void turn_cg(int n, const Scalars* s, const double* z, double* p) {
  if (const int i = element(); i < n) p[i] = z[i] + s->next_rho / s->rho * p[i];
}

__global__ void turn_bicgstab(int n, const Scalars* s, const double* r, const double* v,
                              double* p) {
  if (const int i = element(); i < n)
    p[i] = r[i] + s->next_rho / s->rho * (s->alpha / s->omega) * (p[i] - s->omega * v[i]);
}

__global__ void normalise(int n, const double* norm, const double* inverse, double* v, double* z) {
  if (const int i = element(); i < n) z[i] = inverse[i] * (v[i] /= *norm);
}

/// One warp fetches column j, and its first lane rotates it.
__global__ void rotate(Scalars* s, int j, bool twice) {
  __shared__ double h[room], cosines[room], sines[room];
  if (const int k = threadIdx.x; k <= j) {
    h[k] = s->h[k] + (twice ? s->again[k] : 0);
    cosines[k] = s->cosines[k];
    sines[k] = s->sines[k];
  }
  __syncwarp();
  if (threadIdx.x > 0) return;
  double upper = h[0];
  for (int k = 0; k < j; ++k) {
    s->triangle[j * room + k] = cosines[k] * upper + sines[k] * h[k + 1];
    upper = cosines[k] * h[k + 1] - sines[k] * upper;
  }
  const double length = s->triangle[j * room + j] = hypot(upper, s->square);
  s->side[j + 1] = -(s->sines[j] = s->square / length) * s->side[j];
  s->side[j] *= s->cosines[j] = upper / length;
}

class Methods {
 public:
  Methods(Queue& queue, const SolverProblem& problem)
      : queue_(queue),
        problem_(problem),
        n_(int(problem.product.rows)),
        stride_((n_ + 31) / 32 * 32),
        scalars_(allocate(queue, sizeof(Scalars))),
        vectors_(allocate(queue, sizeof(double) * stride_ *
                                     (problem.method == SolveMethod::gmres ? room + 1 : 6))),
        workspace_(allocate(queue, 32 << 20)),
        s_(static_cast<Scalars*>(scalars_->data())) {
    if (handle_ == nullptr) KILN_PEER_CALL(cublas(), cublasCreate_v2, &handle_);
  }

  /// From `input()` to wherever a method says.
  SparseProblem product() const {
    SparseProblem p = problem_.product;
    p.x = input();
    p.y = vector(1);
    p.target = target_;
    return p;
  }

  void solve(const Peer& multiply, int iterations, bool twice) {
    multiply_ = &multiply;
    CUBLAS(cublasSetStream_v2, queue_.stream());
    CUBLAS(cublasSetWorkspace_v2, workspace_->data(), workspace_->bytes());
    CUBLAS(cublasSetPointerMode_v2, CUBLAS_POINTER_MODE_DEVICE);
    once(set_constants);
    clear(problem_.x);
    if (problem_.method == SolveMethod::cg) return cg(iterations);
    if (problem_.method == SolveMethod::bicgstab) return bicgstab(iterations);
    for (int done = 0; done < iterations; done += solver_restart)
      gmres_cycle(std::min(iterations - done, solver_restart), done == 0, twice);
  }

 private:
  void cg(int iterations) {
    double *p = input(), *q = vector(1), *r = vector(2), *z = vector(3);
    copy(problem_.b, r);
    each(precondition, problem_.inverse_diagonal, r, p);
    dot(r, p, &s_->next_rho);
    for (int k = 0; k < iterations; ++k) {
      multiply_to(q);
      dot(p, q, &s_->dot);
      once(find_alpha);
      axpy(&s_->alpha, p, problem_.x);
      axpy(&s_->minus_alpha, q, r);
      each(precondition, problem_.inverse_diagonal, r, z);
      dot(r, z, &s_->next_rho);
      each(turn_cg, s_, z, p);
    }
  }

  void bicgstab(int iterations) {
    double *v = vector(1), *t = vector(2), *r = vector(3), *p = vector(4);
    copy(problem_.b, r);
    clear(v);
    clear(p);
    for (int k = 0; k < iterations; ++k) {
      dot(problem_.b, r, &s_->next_rho);
      each(turn_bicgstab, s_, r, v, p);
      each(precondition, problem_.inverse_diagonal, p, input());
      multiply_to(v);
      dot(problem_.b, v, &s_->dot);
      once(find_alpha);
      axpy(&s_->alpha, input(), problem_.x);
      axpy(&s_->minus_alpha, v, r);
      each(precondition, problem_.inverse_diagonal, r, input());
      multiply_to(t);
      dot(t, r, &s_->dot);
      dot(t, t, &s_->square);
      once(find_omega);
      axpy(&s_->omega, input(), problem_.x);
      axpy(&s_->minus_omega, t, r);
    }
  }

  void gmres_cycle(int iterations, bool is_first, bool twice) {
    double* basis = vector(1);
    copy(problem_.b, basis);
    if (!is_first) {
      copy(problem_.x, input());
      multiply_to(vector(2));
      axpy(&s_->minus_one, vector(2), basis);
    }
    CUBLAS(cublasDnrm2_v2, n_, basis, 1, s_->side);
    each(normalise, s_->side, problem_.inverse_diagonal, basis, input());
    for (int j = 0; j < iterations; ++j) {
      double* w = vector(j + 2);
      multiply_to(w);
      for (double* h : {s_->h, s_->again}) {
        CUBLAS(cublasDgemv_v2, CUBLAS_OP_T, n_, j + 1, &s_->one, basis, stride_, w, 1, &s_->zero, h,
               1);
        CUBLAS(cublasDgemv_v2, CUBLAS_OP_N, n_, j + 1, &s_->minus_one, basis, stride_, h, 1,
               &s_->one, w, 1);
        if (!twice) break;
      }
      CUBLAS(cublasDnrm2_v2, n_, w, 1, &s_->square);
      rotate<<<1, 32, 0, queue_.stream()>>>(s_, j, twice);
      each(normalise, &s_->square, problem_.inverse_diagonal, w, input());
    }
    CUBLAS(cublasDtrsv_v2, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, iterations,
           s_->triangle, room, s_->side, 1);
    CUBLAS(cublasDgemv_v2, CUBLAS_OP_N, n_, iterations, &s_->one, basis, stride_, s_->side, 1,
           &s_->zero, input(), 1);
    each(precondition, problem_.inverse_diagonal, input(), input());
    axpy(&s_->one, input(), problem_.x);
  }

  double* vector(std::size_t k) const {
    return static_cast<double*>(vectors_->data()) + k * stride_;
  }
  double* input() const { return vector(0); }
  void multiply_to(double* y) const {
    *target_ = y;
    multiply_->run();
  }
  void clear(double* x) const {
    check_cuda(cudaMemsetAsync(x, 0, n_ * sizeof *x, queue_.stream()));
  }
  void copy(const double* from, double* to) const { CUBLAS(cublasDcopy_v2, n_, from, 1, to, 1); }
  void dot(const double* x, const double* y, double* to) const {
    CUBLAS(cublasDdot_v2, n_, x, 1, y, 1, to);
  }
  void axpy(const double* a, const double* x, double* y) const {
    CUBLAS(cublasDaxpy_v2, n_, a, x, 1, y, 1);
  }
  void once(void (*kernel)(Scalars*)) const { kernel<<<1, 1, 0, queue_.stream()>>>(s_); }
  template <class Kernel, class... Arguments>
  void each(Kernel kernel, Arguments... arguments) const {
    kernel<<<(n_ + 255) / 256, 256, 0, queue_.stream()>>>(n_, arguments...);
  }

  static inline cublasHandle_t handle_ = nullptr;
  Queue& queue_;
  SolverProblem problem_;
  int n_, stride_;
  Memory scalars_, vectors_, workspace_;
  Scalars* s_;
  std::shared_ptr<void*> target_ = std::make_shared<void*>();
  const Peer* multiply_ = nullptr;
};

}  // namespace

SolverPeers gpu_solvers(Queue& queue, const SolverProblem& problem) {
  if (!cublas()) return {};
  const auto methods = std::make_shared<Methods>(queue, problem);
  SolverPeers all;
  for (const Peer& multiply : gpu_spmv(queue, methods->product())) {
    const auto add = [&](const char* how, bool twice) {
      all.push_back({multiply.name + " and cuBLAS" + how,
                     [=](int iterations) { methods->solve(multiply, iterations, twice); }});
    };
    add("", false);
    if (problem.method == SolveMethod::gmres) add(", reorthogonalised", true);
  }
  return all;
}

}  // namespace kiln::bench::peers
