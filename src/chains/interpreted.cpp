// Turns a listing into a program.
//
// A block is evaluated whole, both sides of every `where` included, but a bad gather counts only
// where its value is used. So each step that gathers gets a companion, which says for which
// elements it is tainted by one.
#include "chains/interpreted.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

constexpr int clean = -1;

class Assembler {
 public:
  Assembler(const Listing& listing, std::vector<Instruction>& code)
      : listing_(listing), code_(code) {
    for (const Parameter& parameter : listing.parameters)
      words_.push_back(words_.back() + static_cast<int>(words_of(parameter)));
  }

  Program assemble() {
    Program program{};
    for (const Listing::Step& step : listing_.steps) {
      Instruction instruction{step.operation,
                              step.type,
                              step.type,
                              false,
                              {-1, -1, -1},
                              step.parameter >= 0 ? words_[step.parameter] : 0,
                              0};
      for (int k = 0; k < 3 && step.arguments[k] >= 0; ++k)
        instruction.arguments[k] = values_[step.arguments[k]];
      if (step.arguments[0] >= 0)
        instruction.argument_type = listing_.steps[step.arguments[0]].type;
      if (step.operation == Operation::gather) program.fault_word = instruction.word + 2;
      taints_.push_back(taint_of(step, instruction));
      values_.push_back(emit(instruction));
    }
    program.value = values_[listing_.value];
    program.keep = listing_.keep >= 0 ? values_[listing_.keep] : -1;
    program.fault = listing_.keep >= 0 ? either(taints_[listing_.keep],
                                                both(program.keep, taints_[listing_.value]))
                                       : taints_[listing_.value];
    program.buffers = assign_buffers({program.value, program.keep, program.fault});
    program.sink_word =
        words_[listing_.parameters.size() - (listing_.scans() || listing_.keep >= 0 ? 2 : 1)];
    program.sink = listing_.sink;
    program.fold = listing_.fold;
    program.instructions = code_.data();
    program.count = static_cast<int>(code_.size());
    return program;
  }

 private:
  int emit(const Instruction& instruction) {
    code_.push_back(instruction);
    return static_cast<int>(code_.size()) - 1;
  }

  int logic(Operation operation, int a, int b) {
    return emit({operation, Type::boolean, Type::boolean, false, {a, b, -1}, 0, 0});
  }
  int either(int a, int b) {
    return a == clean ? b : b == clean ? a : logic(Operation::bitwise_or, a, b);
  }
  int both(int condition, int taint) {
    return taint == clean ? clean : logic(Operation::bitwise_and, condition, taint);
  }

  int taint_of(const Listing::Step& step, Instruction instruction) {
    const auto taint = [&](int k) {
      return step.arguments[k] >= 0 ? taints_[step.arguments[k]] : clean;
    };
    if (step.operation == Operation::gather) {
      instruction.checks = true;
      return either(taint(0), emit(instruction));
    }
    if (step.operation != Operation::where) return either(taint(0), taint(1));
    const int condition = instruction.arguments[0];
    const int first = both(condition, taint(1));
    const int second =
        taint(2) == clean ? clean : both(logic(Operation::invert, condition, -1), taint(2));
    return either(taint(0), either(first, second));
  }

  /// A buffer is reused after its last reader, so a long chain still fits the cache.
  int assign_buffers(std::initializer_list<int> results) {
    const int count = static_cast<int>(code_.size());
    std::vector<int> last_use(count);
    for (int k = 0; k < count; ++k) {
      for (const int argument : code_[k].arguments) {
        if (argument >= 0) last_use[argument] = k;
      }
    }
    for (const int result : results) {
      if (result >= 0) last_use[result] = count;
    }
    std::vector<int> busy_until;
    for (int k = 0; k < count; ++k) {
      if (code_[k].operation == Operation::element) continue;  // It is read where it lies.
      const auto idle =
          std::find_if(busy_until.begin(), busy_until.end(), [&](int until) { return until < k; });
      code_[k].buffer = static_cast<int>(idle - busy_until.begin());
      if (idle == busy_until.end()) busy_until.push_back(last_use[k]);
      else *idle = last_use[k];
    }
    return static_cast<int>(busy_until.size());
  }

  const Listing& listing_;
  std::vector<Instruction>& code_;
  std::vector<int> words_{0};
  std::vector<int> values_;
  std::vector<int> taints_;
};

}  // namespace

Program make_program(const Listing& listing, std::vector<Instruction>& instructions) {
  return Assembler(listing, instructions).assemble();
}

}  // namespace kiln::detail
