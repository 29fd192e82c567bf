#include "python/native/program.hpp"

#include <nanobind/stl/vector.h>

#include "python/native/containers.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::python {
namespace {

using detail::ArgumentKind;

constexpr const char* stray_index = "an array of indices holds one that is out of bounds";

/// The bytes of a contiguous array on the CPU, as an array of `like`'s library and device.
Memory upload(const Memory& like, const Memory& host, int type) {
  Call call(like.array, "the first array");
  if (detail::queue_on(call.queue(), call.device(), "kiln.fuse").is_capturing())
    detail::fail(
        "a graph cannot hold the copy of a host array to the GPU; pass that array as an argument, "
        "on the GPU");
  Memory copy(call.allocate(host.array.shape(), Type(type)), "a copy");
  Range from = host.array.range;
  from.type = Type(type);
  call.run(true, false, [&] { detail::copy(nullptr, from, copy.array.range); });
  return copy;
}

/// Both are contiguous, and have as many bytes.
void copy_bytes(const Memory& like, const Memory& from, const Memory& to) {
  Call call(like.array, "the first array");
  Range source = from.array.range;
  source.type = to.array.range.type;
  call.run(true, false, [&] { detail::copy(nullptr, source, to.array.range); });
  call.finish(true);
}

std::vector<Memory> run_program(const Program& program, const Memory& like,
                                const std::vector<const Memory*>& leaves, const nb::list& numbers) {
  std::vector<Memory> made;
  for (const nb::object& array : program.run(like, leaves, numbers))
    made.emplace_back(array, "a result");
  return made;
}

}  // namespace

Program::Program(nb::handle record)
    : checks_(nb::cast<bool>(record.attr("checks"))),
      written_(nb::cast<std::vector<std::size_t>>(record.attr("written"))) {
  for (const nb::handle one : record.attr("allocations")) {
    allocations_.push_back({nb::cast<std::vector<std::int64_t>>(one.attr("shape")),
                            Type(nb::cast<int>(one.attr("type")))});
  }
  for (const nb::handle one : record.attr("launches")) {
    Launch& launch = launches_.emplace_back(nb::cast<const Kernel*>(one.attr("kernel")),
                                            nb::cast<std::size_t>(one.attr("n")),
                                            nb::cast<bool>(one.attr("in_place")));
    for (const nb::handle source : one.attr("sources")) {
      launch.sources.push_back(
          {nb::cast<From>(source.attr("kind")), nb::cast<std::size_t>(source.attr("slot")),
           PyLong_AsUnsignedLongLongMask(nb::object(source.attr("value")).ptr()),
           nb::cast<std::size_t>(source.attr("size"))});
    }
    is_long_ |= launch.n > 1 << 14;
  }
}

std::vector<nb::object> Program::run(const Memory& like, std::span<const Memory* const> leaves,
                                     const nb::list& numbers) const {
  Call call(like.array, "the first array");
  std::vector<std::uintptr_t> buffers;
  buffers.reserve(leaves.size() + allocations_.size());
  for (const Memory* leaf : leaves) buffers.push_back(leaf->address());
  for (const std::size_t slot : written_) {
    const Array& array = leaves[slot]->array;
    if (!array.library->note_write.is_none()) call_python(array.library->note_write, array.object);
  }
  const nb::object& address = like.array.library->address;
  std::vector<nb::object> made;
  made.reserve(allocations_.size());
  for (const Allocation& allocation : allocations_) {
    const nb::object& array = made.emplace_back(call.allocate(allocation.shape, allocation.type));
    buffers.push_back(address.is_none() ? Memory(array, "a result").address()
                                        : nb::cast<std::uintptr_t>(call_python(address, array)));
  }
  for (const Launch& launch : launches_) start(call, launch, buffers, numbers);
  try {
    call.finish(checks_);
  } catch (const Error& error) {
    if (std::string_view(error.what()).ends_with(stray_index)) throw nb::index_error(stray_index);
    throw;
  }
  return made;
}

void Program::start(Call& call, const Launch& launch, const std::vector<std::uintptr_t>& buffers,
                    const nb::list& numbers) const {
  const Kernel& kernel = *launch.kernel;
  detail::QueueState& queue = detail::queue_on(call.queue(), call.device(), kernel.pattern);
  detail::Arguments arguments;
  detail::Call planned{.kernel = &kernel,
                       .arguments = &arguments,
                       .n = launch.n,
                       .device = call.device(),
                       .in_place = launch.in_place};
  for (std::size_t k = 0; k < launch.sources.size(); ++k) {
    const Source& source = launch.sources[k];
    const Parameter& parameter = kernel.parameters[k];
    detail::RawArgument argument{
        ArgumentKind::value, {nullptr, source.size, parameter.type, call.device()}, source.bits};
    switch (source.kind) {
      case From::constant: break;
      case From::absent: argument.kind = ArgumentKind::absent; break;
      case From::number:
        argument.bits = bits_of_number(numbers[source.slot], parameter.type, parameter.name, true);
        break;
      case From::fault_flag:
        argument.bits =
            reinterpret_cast<std::uintptr_t>(queue.faults().arm("kiln.fuse", stray_index));
        break;
      case From::buffer:
        argument.kind = ArgumentKind::write;
        argument.bits += buffers[source.slot];
        argument.range.data =
            reinterpret_cast<void*>(argument.bits);  // NOLINT(performance-no-int-to-ptr)
        planned.aligned &= !parameter.elementwise || argument.bits % 16 == 0;
        break;
    }
    arguments.push_back(argument);
  }
  call.run(is_long_ && call.device() == Device::cpu(), false,
           [&] { detail::launch_row(queue, kernel, planned, true, false); });
}

void bind_programs(nb::module_& module) {
  nb::enum_<From>(module, "From")
      .value("CONSTANT", From::constant)
      .value("NUMBER", From::number)
      .value("BUFFER", From::buffer)
      .value("FAULT_FLAG", From::fault_flag)
      .value("ABSENT", From::absent);
  nb::class_<Memory>(module, "Memory")
      .def(nb::init<nb::handle, const char*>())
      .def_ro("array", &Memory::object)
      .def_prop_ro("address", &Memory::address)
      .def_prop_ro("device", [](const Memory& self) { return number_of(self.array.range.device); })
      .def_prop_ro("form",
                   [](const Memory& self) {
                     std::vector<std::int64_t> strides(self.array.held.ndim());
                     for (std::size_t k = 0; k < strides.size(); ++k)
                       strides[k] = self.array.stride(k);
                     return nb::make_tuple(int(self.array.range.type), tuple_of(self.array.shape()),
                                           tuple_of(strides));
                   })
      .def_prop_ro("is_writable", [](const Memory& self) { return self.array.is_writable; });
  module.def("upload", upload);
  module.def("copy_bytes", copy_bytes);
  nb::class_<Program>(module, "Program").def(nb::init<nb::handle>()).def("run", run_program);
}

}  // namespace kiln::python
