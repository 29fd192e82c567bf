#include "runtime/operands.hpp"

#include <algorithm>
#include <array>

#include "kernels/host/shape_of.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

using Kind = ArgumentKind;

constexpr const char* stray_index =
    "a gather met an index out of range, and took 0 for that element; check the indices";

bool is_vector(Role role) {
  return role == Role::input || role == Role::inout || role == Role::output ||
         role == Role::target || role == Role::offsets;
}
bool is_written(Role role) {
  return role == Role::inout || role == Role::output || role == Role::result ||
         role == Role::target;
}

/// What the parameter wants, if the argument is something else.
const char* mismatch(Role role, Kind kind) {
  switch (role) {
    case Role::word:
    case Role::width:
    case Role::length: return kind == Kind::value ? nullptr : "a length";
    case Role::matrix: return kind == Kind::matrix ? nullptr : "a matrix";
    case Role::table: return kind == Kind::table ? nullptr : "a table of keys and values";
    case Role::offsets:
    case Role::input:
      return kind == Kind::read || kind == Kind::write ? nullptr : "a vector or view";
    case Role::scalar:
      return kind == Kind::value || kind == Kind::read_scalar || kind == Kind::write_scalar ||
                     kind == Kind::absent
                 ? nullptr
                 : "a number or DeviceScalar, or a ScalarView";
    case Role::result:
      return kind == Kind::write_scalar ? nullptr : "a writable DeviceScalar or ScalarView";
    case Role::target:
    case Role::inout:
    case Role::output: return kind == Kind::write ? nullptr : "a writable vector or view";
  }
  __builtin_unreachable();
}

void check_one(const Kernel& kernel, const Parameter& parameter, const RawArgument& argument) {
  const Range& range = argument.range;
  if (const char* wanted = mismatch(parameter.role, argument.kind))
    fail(kernel.pattern, ": '", parameter.name, "' must be ", wanted);
  if (range.type != parameter.type && !(parameter.role == Role::offsets && range.type == Type::i32))
    fail(kernel.name, ": '", parameter.name, "' must be ", parameter.type, ", not ", range.type);
  if (parameter.role == Role::table && static_cast<Type>(argument.bits) != parameter.key_type) {
    fail(kernel.name, ": the keys of '", parameter.name, "' must be ", parameter.key_type);
  }
  if (argument.excess != 0 && !parameter.wraps) {
    fail(kernel.pattern, ": '", parameter.name, "' is ", argument.excess > 0 ? "above" : "below",
         " the range of ", parameter.type, "; pass a number that fits, or use a wider type");
  }
  const bool on_device = argument.kind == Kind::read_scalar || argument.kind == Kind::write_scalar;
  check_memory(kernel.pattern, parameter.name,
               on_device ? Range{range.data, 1, range.type, range.device} : range);
}

void check_length(const Kernel& kernel, const Parameter& parameter, std::size_t size,
                  const Call& call, const char* first) {
  if (parameter.multiplied && size != call.matrix->cols) {
    fail(kernel.pattern, ": '", parameter.name, "' has ", size, " elements but the matrix has ",
         call.matrix->cols, " columns");
  }
  const std::size_t wanted =
      parameter.role == Role::output ? output_length(kernel, call, parameter) : call.n;
  if ((wanted != call.n || is_end(parameter)) && size != wanted)
    fail(kernel.pattern, ": '", parameter.name, "' has ", size, " elements but needs ", wanted);
  if (parameter.elementwise && size != wanted) {
    fail(kernel.pattern, ": '", parameter.name, "' has ", size, " elements but '", first, "' has ",
         call.n, call.matrix != nullptr ? " rows" : "", "; the lengths must be equal");
  }
}

/// An output may be exactly an input that is only read element by element.
void check_overlaps(const Kernel& kernel, const Arguments& arguments, std::size_t written,
                    Call& call) {
  const Range& out = arguments[written].range;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Range& range = arguments[k].range;
    if (k == written || !overlap(out, range)) continue;
    const Parameter& other = kernel.parameters[k];
    const Parameter& own = kernel.parameters[written];
    if (own.role == Role::table)
      fail(kernel.pattern, ": '", own.name, "' is updated, so it cannot be '", other.name, "' too");
    const bool replaces_scalar = other.role == Role::scalar && own.role == Role::result;
    const bool has_memory =
        is_vector(other.role) || other.role == Role::result || other.role == Role::scalar;
    if (!has_memory || replaces_scalar) continue;
    const bool same = out.data == range.data && out.bytes() == range.bytes();
    if (own.role == Role::target || is_end(own))
      fail(kernel.pattern, ": '", own.name, "' overlaps '", other.name, "'; it must be separate");
    if (!same || other.role != Role::input || other.gathered || other.multiplied) {
      fail(kernel.pattern, ": '", own.name, "' overlaps '", other.name,
           "'; an output must be separate, or exactly an input that is read element by element");
    }
    call.in_place = true;
  }
}

}  // namespace

void Arguments::push_back(const RawArgument& argument) {
  if (size_ == max_operands)
    fail("a kernel takes at most ", max_operands, " operands; split the expression");
  new (&items_[size_++]) RawArgument(argument);
}

bool checks_indices(const Kernel& kernel) {
  return std::ranges::any_of(kernel.parameters, [](const Parameter& parameter) {
    return parameter.role == Role::target || parameter.role == Role::offsets || parameter.indexed;
  });
}

Call check_arguments(const Kernel& kernel, const Arguments& arguments) {
  Call call;
  call.kernel = &kernel;
  call.arguments = &arguments;
  const char* first = nullptr;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Parameter& parameter = kernel.parameters[k];
    const RawArgument& argument = arguments[k];
    const Range& range = argument.range;
    check_one(kernel, parameter, argument);
    if (parameter.role == Role::matrix) call.matrix = static_cast<const Container*>(range.data);
    if (first == nullptr && (parameter.elementwise || parameter.role == Role::length ||
                             parameter.role == Role::matrix)) {
      first = parameter.name;
      call.n = call.matrix != nullptr  ? call.matrix->rows
               : parameter.elementwise ? range.size
                                       : argument.bits;
    }
    check_length(kernel, parameter, range.size, call, first);
    call.aligned &=
        !parameter.elementwise || reinterpret_cast<std::uintptr_t>(range.data) % 16 == 0;
    call.in_place |= parameter.role == Role::inout;
    const bool placed = argument.kind != Kind::value && range.data != nullptr;
    if (placed && call.device && *call.device != range.device) {
      fail(kernel.pattern, ": '", parameter.name, "' is on ", range.device,
           " but earlier arguments are on ", *call.device, "; copy it there first");
    }
    if (placed) call.device = range.device;
  }
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (is_written(kernel.parameters[k].role) || is_updated(kernel.parameters[k]))
      check_overlaps(kernel, arguments, k, call);
  }
  if (call.n >> 56 != 0)
    fail(kernel.pattern, ": a length of ", call.n, " is too large; check the size");
  return call;
}

void note_arguments(QueueState& queue, const Kernel& kernel, const Arguments& arguments, Use read) {
  if (!queue.takes_notes()) return;
  queue.note(queue.length, Use::read);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Role role = kernel.parameters[k].role;
    Range range = arguments[k].range;
    if (role == Role::matrix || role == Role::table) {
      static_cast<const Container*>(range.data)
          ->note(queue, is_updated(kernel.parameters[k]) ? Use::write : read);
      continue;
    }
    if (!is_vector(role)) range.size = 1;
    if (role != Role::output && role != Role::result) queue.note(range, read);
    if (is_written(role)) queue.note(range, Use::write);
  }
}

void pack_operands(QueueState& queue, const Kernel& kernel, const Call& call, Words& words) {
  const Arguments& arguments = *call.arguments;
  const auto each = [&](std::size_t first, auto f) {
    for (std::size_t k = first; k < arguments.size(); ++k) f(kernel.parameters[k], arguments[k]);
  };
  const auto pack_container = [&](const RawArgument& argument) {
    static_cast<const Container*>(argument.range.data)->pack(kernel, words);
  };
  // The first pass notes where the later ones can start.
  bool shares = false;
  std::size_t inputs = 0;
  each(0, [&](const Parameter& parameter, const RawArgument& argument) {
    if (is_loaded(parameter)) words.put(argument.range.data);
    shares |= parameter.gathered || parameter.role == Role::table ||
              parameter.role == Role::scalar || parameter.role == Role::word;
    inputs += parameter.role == Role::input ? 1 : 0;
  });
  if (shares) {
    each(0, [&](const Parameter& parameter, const RawArgument& argument) {
      const auto address = reinterpret_cast<abi::u64>(argument.range.data);
      if (is_looked_up(parameter)) pack_container(argument);
      if (parameter.gathered)
        words.put(std::array{
            address, argument.range.size,
            reinterpret_cast<abi::u64>(queue.faults().arm(kernel.pattern, stray_index))});
      if (parameter.role == Role::word) words.put(argument.bits);
      if (parameter.role == Role::scalar)
        words.put(std::array{argument.kind == Kind::absent ? abi::absent_address : address,
                             argument.bits});
    });
  }
  if (const auto pack_own = kernel.code.family->pack_own) pack_own(queue, call, words);
  if (kernel.parameters[0].role == Role::matrix) {
    pack_container(arguments[0]);
    each(0, [&](const Parameter& parameter, const RawArgument& argument) {
      if (parameter.multiplied) words.put(argument.range.data);
    });
  }
  each(inputs, [&](const Parameter& parameter, const RawArgument& argument) {
    if (is_stored(parameter)) words.put(argument.range.data);
  });
  each(inputs, [&](const Parameter& parameter, const RawArgument& argument) {
    if (parameter.role == Role::result || is_end(parameter)) words.put(argument.range.data);
  });
}

}  // namespace kiln::detail
