#include "families/hash/host/state.hpp"

#include <cmath>
#include <random>

#include "families/hash/tuning.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

abi::u32 new_salt() {
  static std::atomic<abi::u32> next = std::random_device()();
  return next += 0x9e3779b9;
}

/// For work without which the table is still right.
template <class Work>
void as_housekeeping(Work work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

abi::Number number_of(Type type) {
  return with_type(type, []<class T>(T) {
    return abi::Number{sizeof(T), std::is_floating_point_v<T>, std::is_signed_v<T>};
  });
}

std::size_t slots_for(std::size_t entries, double load) {
  return static_cast<std::size_t>(
      std::min(std::ceil(static_cast<double>(entries) / load) + 1, 0x1p62));
}

std::size_t HashState::grown(std::size_t slots) const {
  return size_bound > 0 ? std::max(slots, storage->slots() + storage->slots() / 4) : slots;
}

void HashState::read_counts(QueueState& queue) {
  const abi::HashCounts counts = storage->read_counts(queue);
  size_bound = counts.size;
  used_bound = counts.used;
}

void HashState::rebuild(QueueState& queue, std::size_t slots) {
  // With its salt unchanged, a table that grows moves its entries almost in order.
  const bool grows = storage && slots > storage->slots();
  auto fresh = std::make_unique<HashStorage>(queue, kernel, std::max(slots, reserved_slots),
                                             grows ? storage->layout().salt : new_salt());
  if (storage && size_bound > 0) fresh->take_entries(queue, *storage);
  if (storage && operand.is_in_callers_graph) storage->retire(queue);
  operand.is_in_callers_graph = false;
  storage = std::move(fresh);
  operand.state = this;
  operand.layout = storage->layout();
  operand.is_default_variant = options.variant == HashVariant{};
  used_bound = size_bound;
  bounds_hold = true;
}

void HashState::shed_markers(QueueState& queue) {
  storage->shed_markers(queue);
  used_bound = size_bound;
}

bool HashState::make_room(QueueState& queue, std::size_t n) {
  if (surely_fits(n)) return false;
  read_counts(queue);
  const bool grows = size_bound + n > most_entries();
  if (grows) rebuild(queue, grown(slots_for(size_bound + n, options.min_load)));
  else if (used_bound + n > most_used()) shed_markers(queue);
  return grows;
}

void HashState::give_back_room(QueueState& queue) {
  read_counts(queue);
  const std::size_t enough = slots_for(size_bound, options.min_load);
  if (2 * std::max({enough, reserved_slots, skeleton::tuning::least_grouped_keys}) <=
      storage->slots())
    as_housekeeping([&] { rebuild(queue, enough); });
}

void HashState::after_erase(QueueState& queue, std::size_t n) {
  const std::size_t slack = most_used() - most_entries();
  erased_unseen += n;
  if (bounds_hold ? used_bound <= most_used() : erased_unseen <= slack / 2) return;
  read_counts(queue);
  erased_unseen = 0;
  if (used_bound - size_bound > slack / 2) as_housekeeping([&] { shed_markers(queue); });
}

QueueState& HashState::begin(Queue* queue, const char* caller, Use use, const Range& keys,
                             std::initializer_list<Companion> others) {
  check_memory(caller, "keys", keys);
  if (keys.size > 0 && keys.device != device)
    fail(caller, ": the keys are on ", keys.device, " but the table is on ", device,
         "; copy them there first");
  QueueState& state = queue_on(queue, device, caller, /*takes_length=*/true);
  for (const auto& [other, its_use] : others) {
    if (other == nullptr) continue;
    if (other->size != keys.size)
      fail(caller, ": there are ", keys.size, " keys but ", other->size,
           " values; the lengths must be equal");
    check_memory(caller, "values", *other);
    if (keys.size > 0 && other->device != device)
      fail(caller, ": the values are on ", other->device, " but the table is on ", device,
           "; copy them there first");
    state.note(*other, its_use);
  }
  state.note(keys, Use::read);
  operand.note(state, use);
  return state;
}

abi::HashJob HashState::job(abi::HashStep step, const Range& keys) const {
  abi::HashJob result{};
  result.step = step;
  result.keys = keys.data;
  result.n = static_cast<abi::i64>(keys.size);
  result.number = number_of(value);
  result.key_bytes = static_cast<abi::u8>(size_of(key));
  return result;
}

bool TableOperand::takes_without_count(QueueState& queue, std::size_t n) const {
  if (state->surely_fits(n) || n < skeleton::tuning::least_grouped_keys) return true;
  state->read_counts(queue);
  return state->size_bound + n <= state->most_entries() || n <= state->size_bound / 4;
}

void TableOperand::make_room(QueueState& queue, std::size_t keys, std::size_t n) const {
  state->make_room(queue, keys);
  state->size_bound += n;
  state->used_bound += n;
}

abi::u64 TableOperand::promise_room(QueueState& queue, std::size_t n, const char* caller) const {
  if (state->reserved_slots == 0)
    fail(caller, ": this call cannot grow the table; reserve room for every key first");
  state->bounds_hold &= !queue.is_capturing();
  const abi::u64 limit = state->surely_fits(n) ? 0 : state->most_entries();
  state->size_bound += n;
  state->used_bound += n;
  return limit;
}

}  // namespace kiln::detail
