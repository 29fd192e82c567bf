#include "capi/boundary.hpp"

#include <algorithm>

#include "runtime/queue_state.hpp"
#include "runtime/step.hpp"

namespace kiln::detail::capi {
namespace {

/// An array, so that a failure for want of memory can be told too.
thread_local char last_error[2048];

static_assert(KILN_BOOL == int(Type::boolean) && KILN_F64 == int(Type::f64) &&
                  KILN_BF16 == int(last_type),
              "kiln.h must have a constant for each element type");

}  // namespace

kiln_status note_failure() noexcept {
  const auto keep = [](std::string_view text) {
    last_error[text.copy(last_error, sizeof last_error - 1)] = '\0';
  };
  try {
    throw;
  } catch (const std::bad_alloc&) {
    keep("the host is out of memory");
  } catch (const std::exception& error) {
    keep(error.what());
  }
  return KILN_FAILED;
}

Device device_from(int number) {
  if (number < KILN_CPU)
    fail("there is no device ", number, "; give KILN_CPU or the number of a GPU");
  return number == KILN_CPU ? Device::cpu() : Device::cuda(number);
}

int number_of(Device device) { return device.backend == Backend::cpu ? KILN_CPU : device.ordinal; }

Range range_from(const kiln_array& array, const char* name) {
  if (array.type < 0 || array.type > int(last_type))
    fail("the type of '", name, "' is ", array.type, "; give one such as KILN_F64");
  const Range range{array.data, array.size, static_cast<Type>(array.type),
                    device_from(array.device)};
  check_memory("an array", name, range);
  return range;
}

Range range_from(const kiln_array& array, const char* name, std::initializer_list<Type> types) {
  const Range range = range_from(array, name);
  if (std::ranges::count(types, range.type) > 0) return range;
  std::string wanted;
  for (const Type type : types) wanted += text_of(wanted.empty() ? "" : " or ", type);
  fail("'", name, "' must be ", wanted, ", not ", range.type);
}

Argument argument_of(const kiln_matrix& matrix) {
  return Access::argument({ArgumentKind::matrix, matrix.operand()});
}

}  // namespace kiln::detail::capi

const char* kiln_last_error() { return kiln::detail::capi::last_error; }
const char* kiln_version() { return kiln::version(); }
