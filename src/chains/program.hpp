// A chain as the CPU interprets it: instructions over registers that each hold one block of
// elements. Plain data, because the interpreter is built once for each instruction set.
#pragma once

#include <kiln/chain_tree.hpp>

#include "kernels/abi.hpp"

namespace kiln::detail {

struct Instruction {
  Operation operation;
  Type type;
  Type argument_type;
  int arguments[3];
  int word;    ///< Where its operand stands among the packed operands.
  int buffer;  ///< Which block of memory receives its result. The sink lends the first `roots`.
};

struct Program : abi::Feed {
  const Instruction* instructions;
  int count;
  int buffers;
  const int* root;
  int roots;
  int out_of_range;  ///< The instruction that says which elements used a bad gather, or -1.
  int fault_word;
};

/// Each of a chain's 512 operations adds at most five that follow its gathers; then its leaves.
constexpr int max_instructions = 6 * 512 + 256;

using Fill = void(const abi::Feed& feed, const void* operands, abi::i64 first, int count,
                  void* room, const void** columns);

}  // namespace kiln::detail
