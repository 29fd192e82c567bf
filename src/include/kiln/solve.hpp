// Krylov solvers for A x = b. docs/solvers.md says which to take.
#pragma once

#include <functional>
#include <kiln/blocks.hpp>

namespace kiln {

enum class SolveMethod : std::uint8_t { cg, bicgstab, gmres };
enum class Preconditioner : std::uint8_t { none, jacobi, chebyshev };

struct SolveOptions {
  double rtol = 1e-5;  ///< The solve has converged once ‖b − A x‖ ≤ rtol ‖b‖.
  std::int64_t max_iterations = 10'000;
  Preconditioner preconditioner = Preconditioner::none;
  int restart = 30;      ///< The iterations of one cycle of GMRES.
  int degree = 3;        ///< The products in each use of Chebyshev's preconditioner.
  bool history = false;  ///< Fill in `SolveResult::history`.
  /// CG takes its sums together: one message between ranks for two, and more work on vectors.
  bool one_reduction = false;
  /// If the iterations run out, x gets the last iterate, even where an earlier one was better.
  bool keep_last = false;
};

enum class SolveStatus : std::uint8_t {
  converged,
  max_iterations,
  stagnated,      ///< The true residual has stopped falling.
  breakdown,      ///< The method met a division by zero.
  indefinite,     ///< CG found the matrix, or the preconditioner, not to be definite.
  not_finite,     ///< NaN or infinity was given, or arose.
  zero_diagonal,  ///< The preconditioner would divide by an entry of the diagonal that is 0.
  unsymmetric,    ///< CG has failed on a matrix that is not symmetric.
};

struct SolveResult {
  bool converged = false;
  std::int64_t iterations = 0;
  double residual = 0;  ///< ‖b − A x‖ / ‖b‖, computed from the x that is returned.
  SolveStatus status = SolveStatus::converged;
  const char* message = "";  ///< The status in words, with what to try.
  /// The method's own estimate of the residual: at the start, and after each iteration.
  std::vector<double> history{};

  explicit operator bool() const { return converged; }
};

/// Puts y = A x on the queue, for an operator or a preconditioner of the caller's.
template <class T>
using LinearMap = std::function<void(Queue& queue, View<const T> x, View<T> y)>;

namespace detail {

template <class T>
class KILN_API Solving;

template <class Matrix, class T>
concept OperatorOf = Same<Matrix, SparseMatrix<T>> || std::is_convertible_v<Matrix, LinearMap<T>>;

}  // namespace detail

/// Keeps a method's work vectors and graph, for those who solve many times. One thread at a time
/// may use it.
template <class T>
class KILN_API Solver {
  static_assert(detail::Same<T, float, double>, "a Solver works in float or double");

 public:
  /// It borrows the matrix, whose values may change between solves.
  Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options = {},
         LinearMap<T> preconditioner = {});
  Solver(SolveMethod, const SparseMatrix<T>&&, const SolveOptions& = {},
         LinearMap<T> = {}) = delete;
  /// For an operator on vectors of this size.
  Solver(SolveMethod method, LinearMap<T> multiply, std::size_t size, Device device,
         const SolveOptions& options = {}, LinearMap<T> preconditioner = {});
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  /// x holds the first guess, and gets the solution, or else about the best iterate. It waits for
  /// the device.
  SolveResult solve(View<const T> b, View<T> x);

 private:
  detail::Solving<T>* state_;
};

extern template class Solver<float>;
extern template class Solver<double>;

namespace detail {

template <class T, class Matrix>
SolveResult solve_once(SolveMethod method, const Matrix& matrix, View<const T> b, View<T> x,
                       const SolveOptions& options, const LinearMap<T>& preconditioner) {
  if constexpr (Same<Matrix, SparseMatrix<T>>)
    return Solver<T>(method, matrix, options, preconditioner).solve(b, x);
  else return Solver<T>(method, matrix, b.size(), b.device(), options, preconditioner).solve(b, x);
}

}  // namespace detail

/// cg, bicgstab and gmres: one solve, with a SparseMatrix or a LinearMap.
#define KILN_SOLVER(method)                                                                   \
  template <detail::OfFloats Vector, class T = typename Vector::value_type,                   \
            detail::OperatorOf<T> Matrix>                                                     \
  SolveResult method(const Matrix& matrix, const Vector& b, detail::Given<View<T>> x,         \
                     const SolveOptions& options = {},                                        \
                     const detail::Given<LinearMap<T>>& preconditioner = {}) {                \
    return detail::solve_once<T>(SolveMethod::method, matrix, b, x, options, preconditioner); \
  }
KILN_SOLVER(cg)
KILN_SOLVER(bicgstab)
KILN_SOLVER(gmres)
#undef KILN_SOLVER

}  // namespace kiln
