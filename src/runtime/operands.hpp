// Checks a call's arguments against a kernel's parameters, and lays them out as its row expects
// them.
#pragma once

#include <cstring>
#include <functional>
#include <kiln/argument.hpp>

#include "kernels/abi.hpp"
#include "runtime/family.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::detail {

/// Those of a chain, and room for its sink's.
constexpr std::size_t max_operands = 128 + 16;

/// A fixed array, because a call must not allocate.
class Arguments {
 public:
  Arguments() {}  // NOLINT(modernize-use-equals-default): it leaves the array untouched.
  explicit Arguments(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) push_back(Access::raw(argument));
  }
  void push_back(const RawArgument& argument);
  std::size_t size() const { return size_; }
  const RawArgument& operator[](std::size_t k) const { return items_[k]; }

 private:
  union {
    RawArgument items_[max_operands];
  };
  std::size_t size_ = 0;
};

/// The call's argument for the first parameter that `is_it`, or null.
template <class Predicate>
const RawArgument* find_argument(const Call& call, Predicate is_it) {
  for (std::size_t k = 0; k < call.arguments->size(); ++k) {
    if (std::invoke(is_it, call.kernel->parameters[k])) return &(*call.arguments)[k];
  }
  return nullptr;
}

/// Throws, before anything is written, unless the arguments suit the kernel.
Call check_arguments(const Kernel& kernel, const Arguments& arguments);

/// Whether it may find an index or an offset out of range, which only a wait reports.
bool checks_indices(const Kernel& kernel);

/// Tells any capture what memory the call uses.
void note_arguments(QueueState& queue, const Kernel& kernel, const Arguments& arguments, Use read);

/// A kernel's operands, as whole words.
class Words {
 public:
  template <class T>
  void put(const T& operand) {
    constexpr std::size_t word = sizeof *words_;
    static_assert(sizeof operand % word == 0);
    std::memcpy(words_ + size_, &operand, sizeof operand);
    size_ += sizeof operand / word;
  }

 private:
  /// First, so that a kernel finds them at this object's address. A container takes more than
  /// three.
  std::uint64_t words_[3 * max_operands + 64];
  std::size_t size_ = 0;
};

/// In the order of the lists of kernels/row.hpp.
void pack_operands(QueueState& queue, const Kernel& kernel, const Call& call, Words& words);

}  // namespace kiln::detail
