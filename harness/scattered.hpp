// What a row's scatters should have left in one vector or table.
#pragma once

#include <map>
#include <optional>

#include "harness/judge.hpp"

namespace kiln::harness {

/// A table's content, by the bits of its keys.
using Entries = std::map<std::uint64_t, reference::Value>;

class Scattered {
  using Value = reference::Value;

 public:
  explicit Scattered(const reference::Operand& target) : target_(target) {}

  void update(std::uint64_t place, const Value& value);
  bool is_touched() const { return !places_.empty(); }

  /// The first mistake in `Operand::found`, if there is one.
  std::optional<std::string> mistake() const;

 private:
  struct Place {
    Value expected;
    double magnitude = 0;  ///< Of all terms of a float sum.
    bool has_only_eighths = true;
  };

  std::optional<Value> initial(std::uint64_t place) const;
  std::optional<Value> found(std::uint64_t place) const;
  Value expected(const Place& place) const;

  const reference::Operand& target_;
  std::map<std::uint64_t, Place> places_;
};

}  // namespace kiln::harness
