#pragma once

#include <kiln/dispatch.hpp>

#include "python/native/arrays.hpp"

namespace kiln::python {

struct Matrix {
  detail::SparseCore core;

  detail::RawArgument argument() const { return {detail::ArgumentKind::matrix, core.operand()}; }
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
void bind_operations(nb::module_& module);

}  // namespace kiln::python
