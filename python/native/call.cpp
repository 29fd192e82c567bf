#include "python/native/call.hpp"

#include <algorithm>

#include "python/native/queues.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::python {

Call::Call(const Array& first, const char* name, std::optional<Device> home)
    : first_(first), name_(name), device_(home.value_or(first.range.device)) {
  if (first.range.device != device_ && first.range.device != Device::cpu())
    wrong_value("'", name, "' is on ", first.range.device, " but the matrix or table is on ",
                device_);
  if (first.range.device != Device::cpu() && !first.library->stream.is_none())
    queue_ = current_queue(device_, *first.library);
}

Call::Lending::Lending(Call& call) : queue_(call.queue()) {
  if (queue_ == nullptr) return;
  detail::Access::state(*queue_).lend_scratch = [this, &call](std::size_t bytes) {
    const WithGil locked;
    lent_.push_back(call_python(call.first_.library->empty, call.first_.object,
                                nb::make_tuple(bytes), static_cast<int>(Type::u8)));
    return import_array(lent_.back(), "the scratch").range.data;
  };
}

Call::Lending::~Lending() {
  if (queue_ != nullptr) detail::Access::state(*queue_).lend_scratch = nullptr;
}

Range Call::copy_of(const Range& host, bool is_read, bool is_written) {
  copies_.push_back(
      {detail::Buffer(host.size, size_of(host.type), device_), is_written ? host : Range{}});
  const Range there{copies_.back().buffer.data(), host.size, host.type, device_};
  if (is_read) detail::copy(nullptr, host, there);
  return there;
}

Range Call::use(const Array& array, const char* name, bool is_written) {
  const Device place = array.range.device;
  if (place != first_.range.device)
    wrong_value("'", name, "' is on ", place, " but '", name_, "' is on ", first_.range.device,
                "; copy it there first");
  if (place != Device::cpu() && !array.library->stream.is(first_.library->stream))
    wrong_type("'", name, "' and '", name_,
               "' are of different libraries, whose streams differ; convert one with from_dlpack");
  if (is_written && !array.library->note_write.is_none())
    call_python(array.library->note_write, array.object);
  return place == device_ ? array.range : copy_of(array.range, true, is_written);
}

nb::object Call::allocate(Shape shape, Type type) const {
  const nb::object& empty = first_.library->empty;
  if (!empty.is_none())
    return call_python(empty, first_.object, tuple_of(shape), static_cast<int>(type));
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return export_buffer({std::max<std::size_t>(count, 1), size_of(type), first_.range.device}, shape,
                       type);
}

std::pair<nb::object, Range> Call::make(std::optional<Shape> shape, Type type) {
  const nb::object& empty = first_.library->empty;
  const bool is_alike = !shape && type == first_.range.type && !empty.is_none();
  const nb::object made =
      is_alike ? call_python(empty, first_.object) : allocate(shape.value_or(first_.shape()), type);
  const Range range = import_array(made, "the result").range;
  return {made, range.device == device_ ? range : copy_of(range, false, true)};
}

nb::object Call::head(const nb::object& made, Range range, std::size_t count) {
  if (!first_.library->empty.is_none() && !detail::is_worth_trimming(count, range.size))
    return call_python(made.attr("__getitem__"), nb::slice(count));
  range.size = count;
  const auto length = static_cast<std::int64_t>(count);
  const auto [exact, to] = make(Shape(&length, 1), range.type);
  detail::copy(queue(), range, to);
  return exact;
}

void Call::finish(bool must) {
  if (queue_ != nullptr && (!must || detail::Access::state(*queue_).is_capturing())) return;
  std::optional<WithoutGil> released;
  if (device_ != Device::cpu()) released.emplace();
  detail::QueueState& state = detail::queue_on(queue(), device_, name_);
  state.wait();
  for (const Copy& copy : copies_) {
    if (copy.back.size > 0)
      detail::copy(nullptr, {copy.buffer.data(), copy.back.size, copy.back.type, device_},
                   copy.back);
  }
  // Python's other libraries cannot use what lies in kiln's pool.
  if (std::exchange(state.took_large_scratch, false)) release_memory(device_);
}

nb::object Call::give(const nb::object& made) const {
  const Library& library = *first_.library;
  return library.adopt.is_none() ? made : call_python(library.adopt, first_.object, made);
}

}  // namespace kiln::python
