// Solvers for A x = b. docs/solvers.md says which to take.
#pragma once

#include <kiln/preconditioners.hpp>

namespace kiln {

enum class SolveMethod : std::uint8_t { cg, bicgstab, gmres, minres, fgmres };
enum class Preconditioner : std::uint8_t {
  none,
  jacobi,
  chebyshev,
  multigrid,
  ilu,
  block_jacobi,
  lu,  ///< A complete factorisation on the host, for small matrices.
};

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
  double atol = 0;           ///< It has also converged once ‖b − A x‖ ≤ atol.
  Vectors near_nullspace{};  ///< For multigrid: see `MultigridOptions`.
  /// Vectors that the matrix takes to zero. x gets no part of them. CG and MINRES also take their
  /// part out of b, and judge the residual by what is left.
  Vectors nullspace{};
  int block_size = 0;  ///< For multigrid and block Jacobi. With 0 it is found from the matrix.
};

enum class SolveStatus : std::uint8_t {
  converged,
  max_iterations,
  stagnated,      ///< The true residual has stopped falling.
  breakdown,      ///< The method met a division by zero.
  indefinite,     ///< The matrix or the preconditioner is not definite, as the method needs.
  not_finite,     ///< NaN or infinity was given, or arose.
  zero_diagonal,  ///< Chebyshev's preconditioner would divide by a diagonal entry that is 0.
  unsymmetric,    ///< CG or MINRES has failed on a matrix that is not symmetric.
};

struct SolveResult {
  bool converged = false;
  std::int64_t iterations = 0;
  double residual = 0;  ///< ‖b − A x‖ / ‖b‖, computed from the x that is returned.
  SolveStatus status = SolveStatus::converged;
  const char* message = "";  ///< The status in words, with what to try.
  /// The method's own estimate of the residual: at the start, and after each iteration.
  std::vector<double> history{};
  /// What ran; after `solve`, what ran last.
  SolveMethod method = SolveMethod::cg;
  Preconditioner preconditioner = Preconditioner::none;
  std::string choice{};  ///< After `solve`: what it saw in the matrix, and all that it tried.

  explicit operator bool() const { return converged; }
};

/// As they are spelt in the enums.
KILN_API const char* name_of(SolveMethod method);
KILN_API const char* name_of(Preconditioner preconditioner);

namespace detail {

template <class T>
class KILN_API Solving;

template <class Matrix, class T>
concept OperatorOf = Same<std::remove_cvref_t<Matrix>, SparseMatrix<T>> ||
                     std::is_convertible_v<Matrix&, OperatorArgument<T>>;

}  // namespace detail

/// Solves A x = b by whatever suits the matrix. x holds the first guess.
///
/// It throws unless ‖b − A x‖ ≤ rtol ‖b‖, and the same holds to 10 rtol with each row scaled to an
/// absolute sum of 1. A preconditioner in the options is the only one that it tries.
template <class T>
KILN_API SolveResult solve(const SparseMatrix<T>& matrix, detail::Given<View<const T>> b,
                           detail::Given<View<T>> x, const SolveOptions& options = {});

/// Keeps a method's work vectors and graph, for those who solve many times. One thread at a time
/// may use it.
template <class T>
class KILN_API Solver {
  static_assert(detail::Same<T, float, double>, "a Solver works in float or double");

 public:
  /// It borrows the matrix, whose values may change between solves.
  Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options = {},
         OperatorArgument<T> preconditioner = {});
  Solver(SolveMethod, const SparseMatrix<T>&&, const SolveOptions& = {},
         OperatorArgument<T> = {}) = delete;
  /// It borrows the operator.
  Solver(SolveMethod method, Operator<T>& multiply, const SolveOptions& options = {},
         OperatorArgument<T> preconditioner = {});
  /// For a function on vectors of this size.
  Solver(SolveMethod method, LinearMap<T> multiply, std::size_t size, Device device,
         const SolveOptions& options = {}, OperatorArgument<T> preconditioner = {});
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
SolveResult solve_once(SolveMethod method, Matrix& matrix, View<const T> b, View<T> x,
                       const SolveOptions& options, const OperatorArgument<T>& preconditioner) {
  if constexpr (Same<std::remove_const_t<Matrix>, SparseMatrix<T>> ||
                std::is_base_of_v<Operator<T>, Matrix>)
    return Solver<T>(method, matrix, options, preconditioner).solve(b, x);
  else return Solver<T>(method, matrix, b.size(), b.device(), options, preconditioner).solve(b, x);
}

}  // namespace detail

/// cg, bicgstab, gmres, minres and fgmres: one solve, with a SparseMatrix, an Operator or a
/// function.
#define KILN_SOLVER(method)                                                                   \
  template <detail::OfFloats Vector, class T = typename Vector::value_type,                   \
            detail::OperatorOf<T> Matrix>                                                     \
  SolveResult method(Matrix&& matrix, const Vector& b, detail::Given<View<T>> x,              \
                     const SolveOptions& options = {},                                        \
                     const detail::Given<OperatorArgument<T>>& preconditioner = {}) {         \
    return detail::solve_once<T>(SolveMethod::method, matrix, b, x, options, preconditioner); \
  }
KILN_SOLVER(cg)
KILN_SOLVER(bicgstab)
KILN_SOLVER(gmres)
KILN_SOLVER(minres)
KILN_SOLVER(fgmres)
#undef KILN_SOLVER

}  // namespace kiln
