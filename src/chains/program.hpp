// A chain as the CPU interprets it: instructions over registers that each hold one block of
// elements. Plain data, because the interpreter is built once for each instruction set.
#pragma once

#include <kiln/chain_tree.hpp>

namespace kiln::detail {

struct Instruction {
  Operation operation;
  Type type;
  Type argument_type;
  bool checks;  ///< A gather that yields whether its index is out of range, not the element.
  int arguments[3];
  int word;    ///< Where its operand stands among the packed operands.
  int buffer;  ///< Which block of memory receives its result.
};

struct Program {
  const Instruction* instructions;
  int count;
  int buffers;
  int value;
  int keep;
  int fault;  ///< The instruction that says which elements needed a bad gather, or -1.
  int fault_word;
  int sink_word;  ///< The first operand after the chain's own.
  Sink::Kind sink;
  Fold fold;
};

/// Each of a chain's 512 steps adds at most five for its taint.
constexpr int max_instructions = 6 * 512 + 2;

}  // namespace kiln::detail
