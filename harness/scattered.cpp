#include "harness/scattered.hpp"

#include "harness/samples.hpp"
#include "kernels/abi.hpp"

namespace kiln::harness {

using abi::Update;
using namespace reference;

std::optional<Value> Scattered::initial(std::uint64_t place) const {
  if (target_.parameter->role == Role::target) return target_[static_cast<Index>(place)];
  const auto entry = target_.sample->table.find(place);
  return entry != target_.sample->table.end() ? std::optional(entry->second) : std::nullopt;
}

std::optional<Value> Scattered::found(std::uint64_t place) const {
  const Type type = target_.parameter->type;
  if (target_.found == nullptr) return {};
  if (target_.parameter->role == Role::target)
    return load(type, static_cast<const char*>(target_.found) + place * size_of(type));
  const auto& entries = *static_cast<const Entries*>(target_.found);
  return entries.contains(place) ? std::optional(entries.at(place)) : std::nullopt;
}

/// Of several assigned values any may stay, so the one that was found is expected once it comes.
void Scattered::update(std::uint64_t place, const Value& value) {
  const Update how = target_.parameter->update;
  if (!places_.contains(place)) {
    const std::optional<Value> before = how == Update::assign ? std::nullopt : initial(place);
    const Value first = before.value_or(value);
    places_[place] = {first, std::abs(first.number()), is_in_eighths(first)};
    if (!before) return;
  }
  Place& held = places_[place];
  held.magnitude += std::abs(value.number());
  held.has_only_eighths &= is_in_eighths(value);
  held.expected.is_loose = true;
  switch (how) {
    case Update::none:
    case Update::assign:
      if (const auto kept = found(place); kept && !held.expected.admits(*kept))
        held.expected = value;
      return;
    case Update::sum:
    case Update::count: held.expected = add(held.expected, value); return;
    case Update::min: held.expected = minimum(held.expected, value); return;
    case Update::max: held.expected = maximum(held.expected, value); return;
    case Update::bit_or: held.expected = bitwise_or(held.expected, value); return;
  }
}

/// Such terms sum exactly in any order while the sum is small.
Value Scattered::expected(const Place& place) const {
  Value value = place.expected;
  const bool is_exact =
      place.has_only_eighths && place.magnitude < (size_of(value.type) == 4 ? 0x1p18 : 0x1p47);
  if (is_exact && value.is_float() && target_.parameter->update == Update::sum) value.slack = 0;
  return value;
}

std::optional<std::string> Scattered::mistake() const {
  if (target_.found == nullptr) return {};
  const bool is_table = target_.parameter->role == Role::table;
  Entries all = is_table ? target_.sample->table : Entries{};
  for (const auto& [place, held] : places_) all[place] = expected(held);
  if (is_table && all.size() != static_cast<const Entries*>(target_.found)->size())
    return "it does not have " + std::to_string(all.size()) + " keys";
  for (const auto& [place, wanted] : all) {
    const std::optional<Value> value = found(place);
    if (!value) return "it lacks the key " + std::to_string(place);
    if (!wanted.admits(*value)) return wanted.mismatch(place, *value);
  }
  for (Index i = 0; !is_table && i < target_.length; ++i) {
    Value untouched = target_[i];
    untouched.is_loose = true;
    if (!all.contains(i) && !untouched.admits(*found(i))) return untouched.mismatch(i, *found(i));
  }
  return {};
}

}  // namespace kiln::harness
