// Rows by name.
#include <algorithm>
#include <kiln/c_row.hpp>

#include "capi/boundary.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/row_launch.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

namespace {

using Kind = ArgumentKind;

bool takes_value(Role role) {
  return role == Role::scalar || role == Role::length || role == Role::width;
}

RawArgument raw_from(const kiln_array& array, const Parameter& parameter) {
  if (array.type == matrix_type)
    return Access::raw(argument_of(given(static_cast<kiln_matrix*>(array.data), parameter.name)));
  if (array.type == table_type) {
    const kiln_hash_map& map = given(static_cast<kiln_hash_map*>(array.data), parameter.name);
    return {Kind::table, map.core.operand(), static_cast<std::uint64_t>(map.key)};
  }
  const Range range = range_from(array, parameter.name);
  if (!takes_value(parameter.role) && parameter.role != Role::result) return {Kind::write, range};
  if (range.size != 1) fail("'", parameter.name, "' must have one element, not ", range.size);
  if (parameter.role == Role::result || range.device != Device::cpu())
    return {Kind::write_scalar, range};
  RawArgument value{Kind::value, {nullptr, 0, range.type, {}}};
  std::memcpy(&value.bits, range.data, range.bytes());
  return value;
}

/// How many of the arguments have the kernel's types.
std::size_t fit(const Kernel& kernel, std::span<const kiln_array> arrays) {
  std::size_t count = 0;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    const Parameter& parameter = kernel.parameters[k];
    const RawArgument raw = raw_from(arrays[k], parameter);
    count += raw.range.type == parameter.type &&
             (raw.kind != Kind::table || static_cast<Type>(raw.bits) == parameter.key_type);
  }
  return count;
}

/// The nearest, so that its checks name what is wrong.
const Kernel& kernel_for(std::string_view name, std::span<const kiln_array> arrays) {
  const std::size_t colons = name.find("::");
  const bool qualified = colons != std::string_view::npos;
  const std::string_view row = qualified ? name.substr(colons + 2) : name;
  const Kernel* best = nullptr;
  for (const Registry* registry : registries()) {
    if (best != nullptr || (qualified && name.substr(0, colons) != registry->name)) continue;
    for (const Kernel& kernel : registry->kernels) {
      if (kernel.pattern != row || kernel.code.position != 0) continue;
      if (kernel.parameters.size() != arrays.size()) return kernel;
      if (best == nullptr || fit(kernel, arrays) > fit(*best, arrays)) best = &kernel;
    }
  }
  if (best == nullptr) fail("there is no row named '", name, "'; docs/api.md lists kiln's own");
  return *best;
}

void run_kernel(kiln_queue* queue, const Kernel& kernel, std::span<const kiln_array> arrays) {
  if (arrays.size() != kernel.parameters.size())
    fail(kernel.pattern, " takes ", kernel.parameters.size(), " arguments, not ", arrays.size());
  Arguments arguments;
  std::optional<Device> gpu;
  if (queue != nullptr && queue->device() != Device::cpu()) gpu = queue->device();
  std::vector<std::pair<Buffer, Range>> awaited;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    RawArgument raw = raw_from(arrays[k], kernel.parameters[k]);
    if (raw.range.device != Device::cpu()) {
      gpu = raw.range.device;
    } else if (gpu && kernel.parameters[k].role == Role::result) {
      awaited.emplace_back(Buffer(1, raw.range.bytes(), *gpu), raw.range);
      raw.range = {awaited.back().first.data(), 1, raw.range.type, *gpu};
    }
    arguments.push_back(raw);
  }
  run_row(queue, kernel, arguments, false);
  // A C program may read its results with no further call, and would then never hear of a fault.
  if (queue == nullptr &&
      (checks_indices(kernel) || std::ranges::any_of(kernel.parameters, is_updated)))
    default_queue(gpu.value_or(Device::cpu())).wait();
  for (const auto& [buffer, host] : awaited)
    download({buffer.data(), 1, host.type, *gpu}, host.data, 1);
}

}  // namespace

kiln_status kiln::detail::run_from_c(kiln_queue* queue, const Registry& registry, int kernel,
                                     std::initializer_list<kiln_array> arguments) noexcept {
  return guarded(
      [&] { run_kernel(queue, registry.at(kernel), {arguments.begin(), arguments.size()}); });
}

kiln_status kiln_run(kiln_queue* queue, const char* row, const kiln_array* arguments,
                     size_t count) {
  return guarded([&] {
    const std::span arrays(&given(arguments, "arguments"), count);
    run_kernel(queue, kernel_for(&given(row, "row"), arrays), arrays);
  });
}
