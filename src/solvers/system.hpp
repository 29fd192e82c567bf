// What a method needs of a linear system: an operator, and a reduction.
#pragma once

#include <kiln/solve.hpp>
#include <memory>

#include "ranks/reducer.hpp"
#include "ranks/split_matrix.hpp"

namespace kiln::detail {

/// Its vectors may be one rank's share of longer ones.
template <class T>
class KILN_API System : public Operator<T> {
 public:
  System(std::size_t size, Device device, std::shared_ptr<Ranks> ranks)
      : Operator<T>(size, device), ranks_(std::move(ranks)) {}

  Ranks& ranks() const { return *ranks_; }

  /// `apply`, with this rank's part of u · y and y · y.
  virtual void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                                  View<double> dots);
  /// For an f32 system: the product with its sums in f64. False if the operator has none.
  virtual bool multiply_wide(Queue& /*queue*/, View<const T> /*x*/, View<double> /*y*/) {
    return false;
  }
  /// Replaces this rank's sums by those of all.
  void add_up(Queue& queue, View<double> sums) { reducer_.fold<Fold::sum>(*ranks_, queue, sums); }

  /// These throw if the entries are not known. See the rows of these names.
  virtual void diagonal(Queue& queue, View<T> d);
  virtual void dominant_diagonal(Queue& queue, View<const T> d, View<T> weights);
  virtual void schur_diagonal(Queue& queue, View<const T> d, View<T> estimates);
  virtual const SharedMatrix<T>& split_matrix() const;

  /// If the system is no more than one process's matrix.
  virtual const MatrixOperand* matrix() const { return nullptr; }

 private:
  std::shared_ptr<Ranks> ranks_;
  Reducer reducer_;
};

template <class T>
KILN_API std::unique_ptr<System<T>> system_of(SharedMatrix<T> matrix);
template <class T>
std::unique_ptr<System<T>> system_of(const Argument& matrix) {
  return system_of(borrowed_alone<T>(matrix));
}
template <class T>
KILN_API std::unique_ptr<System<T>> system_of(std::shared_ptr<Operator<T>> multiply,
                                              std::shared_ptr<Ranks> ranks = Ranks::alone());

/// Null if the argument is empty. A function gets this size and device, and an Operator must have
/// them.
template <class T>
KILN_API std::shared_ptr<Operator<T>> operator_of(OperatorArgument<T> given, std::size_t size,
                                                  Device device);

}  // namespace kiln::detail
