#pragma once

#include <kiln/dispatch.hpp>
#include <memory>

#include "python/native/arrays.hpp"
#include "runtime/fork.hpp"

namespace kiln::python {

/// One side of a matrix and its transpose, which take new values together.
class Matrix {
 public:
  explicit Matrix(detail::SparseCore core) : sides_(std::make_shared<Sides>(std::move(core))) {}

  const detail::SparseCore& core() const { return is_transposed_ ? *sides_->transposed : given(); }
  const detail::SparseCore& given() const { return sides_->given; }
  detail::RawArgument argument() const { return {detail::ArgumentKind::matrix, core().operand()}; }

  /// The first call builds it.
  Matrix other_side() const;
  /// In the order of the given side.
  void replace_values(Queue* queue, Range values);

 private:
  struct Sides {
    explicit Sides(detail::SparseCore core) : given(std::move(core)) {}

    detail::SparseCore given;
    std::unique_ptr<detail::SparseCore> transposed;
    detail::Mutex building;
  };

  std::shared_ptr<Sides> sides_;
  bool is_transposed_ = false;
};

struct Table {
  detail::HashCore core;
  Type key;

  detail::RawArgument argument() const {
    return {detail::ArgumentKind::table, core.operand(), static_cast<std::uint64_t>(key)};
  }
};

/// Python numbers a device as C does: -1, or a GPU.
inline Device device_from(int number) { return number < 0 ? Device::cpu() : Device::cuda(number); }
inline int number_of(Device device) { return device == Device::cpu() ? -1 : device.ordinal; }

void bind_functions(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_replays(nb::module_& module);
void bind_operations(nb::module_& module);

}  // namespace kiln::python
