#include "runtime/fail.hpp"
#include "solvers/solving.hpp"

namespace kiln {

template <class T>
Solver<T>::Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options,
                  OperatorArgument<T> preconditioner)
    : state_(new detail::Solving<T>(method, detail::system_of<T>(matrix), options,
                                    std::move(preconditioner))) {}

template <class T>
Solver<T>::Solver(SolveMethod method, Operator<T>& multiply, const SolveOptions& options,
                  OperatorArgument<T> preconditioner)
    : state_(new detail::Solving<T>(
          method,
          detail::system_of(detail::operator_of<T>(multiply, multiply.size(), multiply.device())),
          options, std::move(preconditioner))) {}

template <class T>
Solver<T>::Solver(SolveMethod method, LinearMap<T> multiply, std::size_t size, Device device,
                  const SolveOptions& options, OperatorArgument<T> preconditioner)
    : state_(new detail::Solving<T>(
          method, detail::system_of(detail::operator_of<T>(std::move(multiply), size, device)),
          options, std::move(preconditioner))) {}

template <class T>
Solver<T>::Solver(Solver&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

template <class T>
Solver<T>& Solver<T>::operator=(Solver&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

template <class T>
Solver<T>::~Solver() {
  delete state_;
}

template <class T>
SolveResult Solver<T>::solve(View<const T> b, View<T> x) {
  return detail::alive(state_, "Solver").solve(b, x);
}

template class Solver<float>;
template class Solver<double>;

}  // namespace kiln
