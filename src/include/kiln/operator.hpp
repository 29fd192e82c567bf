// What a solver applies: a matrix, a preconditioner, or code of the caller's.
#pragma once

#include <functional>
#include <kiln/blocks.hpp>

namespace kiln {

/// A linear map on vectors of one size.
template <class T>
class KILN_API Operator {
 public:
  Operator(std::size_t size, Device device) : size_(size), device_(device) {}
  virtual ~Operator() = default;

  std::size_t size() const { return size_; }
  Device device() const { return device_; }

  /// Puts y = A x on the queue. The two are separate.
  virtual void apply(Queue& queue, View<const T> x, View<T> y) = 0;

  /// Follows any new values of what it was made from. Each solve starts with this.
  virtual void update() {}

  /// Whether a graph can hold `apply`, which then always queues the same work and never waits. A
  /// solver's iterations loop on a GPU if both its operators say so.
  virtual bool is_recordable() const { return false; }
  /// It changes whenever graphs that hold `apply` are out of date.
  virtual std::int64_t revision() const { return 0; }

 protected:
  Operator(const Operator&) = default;
  Operator& operator=(const Operator&) = default;

 private:
  std::size_t size_;
  Device device_;
};

/// The `apply` of an operator, as a function alone.
template <class T>
using LinearMap = std::function<void(Queue& queue, View<const T> x, View<T> y)>;

/// As an argument: an Operator, which it borrows; a function; or neither.
template <class T>
struct OperatorArgument {
  OperatorArgument() = default;
  OperatorArgument(Operator<T>& given) : borrowed(&given) {}
  template <class F>
    requires std::is_convertible_v<F, LinearMap<T>>
  OperatorArgument(F given) : function(std::move(given)) {}

  explicit operator bool() const { return borrowed != nullptr || function; }

  Operator<T>* borrowed = nullptr;
  LinearMap<T> function;
};

/// Some vectors of float or double, as the columns of a row-major block. It borrows the block.
struct Vectors {
  Vectors() = default;
  template <detail::OfFloats Block>
  Vectors(const Block& block) : range(View<const typename Block::value_type>(block)) {}

  detail::Range range;
};

}  // namespace kiln
