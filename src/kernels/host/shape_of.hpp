// The shape of a row from its descriptor. Generated registries and chains both call this.
#pragma once

#include <kiln/kernel.hpp>

#include "kernels/shape.hpp"

namespace kiln::detail {

constexpr bool is_loaded(const Parameter& parameter) {
  return parameter.elementwise && parameter.role != Role::output;
}
constexpr bool is_stored(const Parameter& parameter) {
  return parameter.role == Role::inout || parameter.role == Role::output;
}

template <class Fields = std::initializer_list<Type>>
constexpr abi::Shape shape_of(std::span<const Parameter> parameters, const Fields& fields,
                              bool ordered) {
  skeleton::StructSize inputs;
  skeleton::StructSize outputs;
  skeleton::StructSize state;
  bool gathers = false;
  for (const Parameter& parameter : parameters) {
    if (is_loaded(parameter)) inputs = inputs + size_of(parameter.type);
    if (is_stored(parameter)) outputs = outputs + size_of(parameter.type);
    gathers |= parameter.gathered || parameter.role == Role::table;
  }
  for (const Type field : fields) state = state + size_of(field);
  return skeleton::shape_from(inputs, outputs, state, gathers, ordered);
}

}  // namespace kiln::detail
