// The solvers of one process, on a `System` whose vectors are a rank's shares.
#include "mpi/matrix.hpp"
#include "solvers/choosing/choosing.hpp"
#include "solvers/solving.hpp"

namespace kiln::mpi {

using namespace detail;

template <class T>
Solver<T>::Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options,
                  const OperatorArgument<T>& preconditioner)
    : ranks_(RankMatrix<T>::of(matrix).split->rows().ranks()) {
  ranks_->together([&] {
    state_ = std::make_unique<Solving<T>>(method, system_of(RankMatrix<T>::of(matrix).split),
                                          options, preconditioner);
  });
}

template <class T>
Solver<T>::Solver(SolveMethod method, MPI_Comm comm, const OperatorArgument<T>& multiply,
                  std::size_t size, Device device, const SolveOptions& options,
                  const OperatorArgument<T>& preconditioner)
    : ranks_(MpiRanks::of(comm)) {
  ranks_->together([&] {
    state_ = std::make_unique<Solving<T>>(
        method, system_of(operator_of<T>(multiply, size, device), ranks_), options, preconditioner);
  });
}

template <class T>
Solver<T>::Solver(Solver&& other) noexcept = default;
template <class T>
Solver<T>& Solver<T>::operator=(Solver&& other) noexcept = default;
template <class T>
Solver<T>::~Solver() = default;

template <class T>
SolveResult Solver<T>::solve(View<const T> b, View<T> x) {
  SolveResult result;
  alive(ranks_.get(), "Solver").together([&] { result = state_->solve(b, x); });
  return result;
}

template <class T>
SolveResult solve(const SparseMatrix<T>& matrix, Given<View<const T>> b, Given<View<T>> x,
                  const SolveOptions& options) {
  const SharedMatrix<T>& split = RankMatrix<T>::of(matrix).split;
  SolveResult result;
  split->ranks().together([&] { result = solve_or_throw<T>(split, b, x, options); });
  return result;
}

template <class T>
Multigrid<T>::Multigrid(const SparseMatrix<T>& matrix, const MultigridOptions& options)
    : kiln::Multigrid<T>([&] {
        const SharedMatrix<T>& split = RankMatrix<T>::of(matrix).split;
        std::optional<kiln::Multigrid<T>> built;
        split->ranks().together([&] { built.emplace(split, options); });
        return std::move(built).value();
      }()) {}

template class Solver<float>;
template class Solver<double>;
template class Multigrid<float>;
template class Multigrid<double>;
template SolveResult solve(const SparseMatrix<float>&, View<const float>, View<float>,
                           const SolveOptions&);
template SolveResult solve(const SparseMatrix<double>&, View<const double>, View<double>,
                           const SolveOptions&);

}  // namespace kiln::mpi
