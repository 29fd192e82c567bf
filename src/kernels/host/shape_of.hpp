// The shape of a row from its descriptor. Generated registries and chains both call this.
#pragma once

#include <kiln/kernel.hpp>

#include "kernels/shape.hpp"

namespace kiln::detail {

constexpr bool is_loaded(const Parameter& parameter) {
  return parameter.elementwise && parameter.role != Role::output;
}
constexpr bool is_stored(const Parameter& parameter) {
  return parameter.elementwise && parameter.role != Role::input;
}
/// An output with an element for each segment.
constexpr bool is_end(const Parameter& parameter) {
  return parameter.role == Role::output && !parameter.elementwise;
}
constexpr bool is_updated(const Parameter& parameter) {
  return parameter.update != abi::Update::none;
}
constexpr bool is_looked_up(const Parameter& parameter) {
  return parameter.role == Role::table && !is_updated(parameter);
}

template <class Fields = std::initializer_list<Type>>
constexpr abi::Shape shape_of(std::span<const Parameter> parameters, const Fields& fields,
                              bool ordered) {
  skeleton::StructSize inputs;
  skeleton::StructSize outputs;
  skeleton::StructSize state;
  skeleton::StructSize ends;
  bool gathers = false;
  for (const Parameter& parameter : parameters) {
    if (is_loaded(parameter)) inputs = inputs + size_of(parameter.type);
    if (is_stored(parameter)) outputs = outputs + size_of(parameter.type);
    if (is_end(parameter)) ends = ends + size_of(parameter.type);
    gathers |= parameter.gathered || is_looked_up(parameter);
  }
  for (const Type field : fields) state = state + size_of(field);
  return skeleton::shape_from(inputs, outputs, state, gathers, ordered, ends);
}

}  // namespace kiln::detail
