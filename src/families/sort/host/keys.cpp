#include "families/sort/host/keys.hpp"

#include "runtime/fail.hpp"

namespace kiln::detail {

Type sorted_as(Type key) {
  switch (key) {
    case Type::i8: return Type::u8;
    case Type::i16: return Type::u16;
    case Type::i32: return Type::u32;
    case Type::i64: return Type::u64;
    default: return key;
  }
}

abi::KeyOrder key_order(Type key, Order order) {
  const auto bytes = static_cast<int>(size_of(key));
  const abi::u64 top = abi::u64{1} << (8 * bytes - 1);
  const int exponent_bits = key == Type::f16                        ? 5
                            : key == Type::bf16 || key == Type::f32 ? 8
                            : key == Type::f64                      ? 11
                                                                    : 0;
  return {
      .flip = (sorted_as(key) != key ? top : 0) ^ (order == Order::descending ? 2 * top - 1 : 0),
      .sign = exponent_bits > 0 ? top : 0,
      .infinity = exponent_bits > 0 ? top - (top >> exponent_bits) : ~abi::u64{0},
      .bytes = bytes};
}

const Kernel& KernelsByType::operator[](Type type) {
  auto& kernel = found_[static_cast<int>(type)];
  if (kernel == nullptr) kernel = &own_kernel(text_of(row_, "_", type, variant_));
  return *kernel;
}

CheckedCall& CheckedCall::add(const Named& argument) {
  const Range& range = *argument.range;
  check_memory(caller_, argument.name, range);
  if (range.size > 0 && placed_ != nullptr && range.device != placed_->range->device)
    fail(caller_, ": the ", placed_->name, " are on ", placed_->range->device, " but the ",
         argument.name, " are on ", range.device, "; copy them there first");
  arguments_.at(count_++) = argument;
  if (range.size > 0 && placed_ == nullptr) placed_ = &last();
  return *this;
}

CheckedCall& CheckedCall::writes_count(const Range& count) {
  if (count.size != 1 || count.type != Type::i64) fail(caller_, ": the count must be one i64");
  return writes("counts", count);
}

CheckedCall& CheckedCall::as_long_as(const char* name, const Range& other) {
  if (last().range->size != other.size)
    fail(caller_, ": there are ", other.size, " ", name, " but ", last().range->size, " ",
         last().name, "; the lengths must be equal");
  return *this;
}

CheckedCall& CheckedCall::as_keys() {
  if (last().range->type == Type::boolean)
    fail(caller_, ": the ", last().name, " must be integers or floats, not bool");
  return *this;
}

CheckedCall& CheckedCall::as_values() {
  if (size_of(last().range->type) < 4)
    fail(caller_, ": the ", last().name, " must have 32 or 64 bits, not be ", last().range->type,
         "; move their indices, and gather them");
  return *this;
}

CheckedCall& CheckedCall::of_type(Type type) {
  if (last().range->type != type)
    fail(caller_, ": the ", last().name, " must be ", type, ", not ", last().range->type);
  return *this;
}

QueueState& CheckedCall::begin(Queue* queue, bool takes_length) {
  const std::span<const Named> all(arguments_.data(), count_);
  for (const Named& one : all) {
    for (const Named& earlier : all.first(&one - all.data())) {
      if ((one.is_written || earlier.is_written) && overlap(*one.range, *earlier.range))
        fail(caller_, ": the ", one.name, " overlap the ", earlier.name, "; they must be separate");
    }
  }
  const Device device = placed_ != nullptr ? placed_->range->device
                        : queue != nullptr ? queue->device()
                                           : all[0].range->device;
  QueueState& state = queue_on(queue, device, caller_, takes_length);
  for (const Named& argument : all) {
    if (argument.is_read) state.note(*argument.range, Use::read);
    if (argument.is_written) state.note(*argument.range, Use::write);
  }
  return state;
}

}  // namespace kiln::detail
