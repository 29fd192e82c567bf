// What a method needs of a linear system: an operator, and a reduction.
#pragma once

#include <kiln/solve.hpp>
#include <memory>

#include "families/spmv/host/operand.hpp"

namespace kiln::detail {

/// Its vectors may be one process's share of longer ones.
template <class T>
class KILN_API System {
 public:
  System(std::size_t size, Device device) : size(size), device(device) {}
  virtual ~System() = default;

  /// Throws if it can no longer be used.
  virtual void check() const {}
  virtual void multiply(Queue& queue, View<const T> x, View<T> y) = 0;
  /// The same, with this process's part of u · y and y · y.
  virtual void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                                  View<double> dots);
  /// For an f32 system: the product with its sums in f64. False if the operator has none.
  virtual bool multiply_wide(Queue& /*queue*/, View<const T> /*x*/, View<double> /*y*/) {
    return false;
  }
  /// Replaces this process's sums by those of all.
  virtual void add_up(Queue& /*queue*/, View<double> /*sums*/) {}

  /// Both throw if the entries are not known. See the rows of these names.
  virtual void diagonal(Queue& queue, View<T> d);
  virtual void dominant_diagonal(Queue& queue, View<const T> d, View<T> weights);

  /// If the system is no more than a matrix: a graph can then hold its work.
  virtual const MatrixOperand* matrix() const { return nullptr; }

  const std::size_t size;
  const Device device;
};

template <class T>
KILN_API std::unique_ptr<System<T>> system_of(const Argument& matrix);
template <class T>
std::unique_ptr<System<T>> system_of(LinearMap<T> multiply, std::size_t size, Device device);

}  // namespace kiln::detail
