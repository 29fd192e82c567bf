// Runs a program a block at a time, each instruction as one vectorised loop, and feeds the same
// sinks as a table's rows. Built once for each instruction set: nothing here may have external
// linkage.
#include <alloca.h>

#include "chains/program.hpp"
#include "families/map/cpu.hpp"
#include "families/scan/cpu.hpp"
#include "families/select/cpu.hpp"

namespace kiln::skeleton {
namespace {

using detail::Domain;
using detail::Instruction;
using detail::Operation;
using detail::Program;
using detail::with_type;

constexpr int buffer_bytes = tuning::cpu_block * 8;

/// A bool is held as a byte of 0 or 1, which vectorises where bool does not.
template <class T>
using Held = Choose<is_same<T, bool>, u8, T>;

/// For work that only moves values.
template <class F>
void with_size(Type type, F f) {
  with_type(type, [&]<class T>(T) { f(Unsigned<sizeof(T)>{}); });
}

/// One instruction's work on one block.
struct Loop {
  const Instruction& instruction;
  const u64* operand;
  const void* arguments[3];
  void* result;
  i64 first;
  int count;

  template <class F>
  KILN_FN void each(F f) const {
    auto* __restrict out = static_cast<Held<decltype(f(0))>*>(result);
    const int n = count;
    for (int k = 0; k < n; ++k) out[k] = f(k);
  }

  template <class T>
  KILN_FN auto column(int k) const {
    return [data = static_cast<const Held<T>*>(arguments[k])](int at) { return T(data[at]); };
  }

  template <class T>
  KILN_FN T unpacked() const {
    return unpack<T>(operand);
  }

  template <int Arity, Domain In, class F>
  void apply(F f) const {
    with_type(instruction.argument_type, [&]<class T>(T) {
      if constexpr (detail::is_in<T>(In) && Arity == 1)
        each([f, a = column<T>(0)](int k) { return f(a(k)); });
      if constexpr (detail::is_in<T>(In) && Arity == 3)
        each([f, a = column<T>(0), b = column<T>(1), c = column<T>(2)](int k) {
          return f(a(k), b(k), c(k));
        });
      if constexpr (detail::is_in<T>(In) && Arity == 2)
        each([f, a = column<T>(0), b = column<T>(1)](int k) { return f(a(k), b(k)); });
    });
  }

  void gather() const {
    with_type(instruction.argument_type, [&]<class Index>(Index) {
      if constexpr (detail::is_in<Index>(Domain::Integer)) {
        const auto inside = [index = column<Index>(0), size = operand[1]](int k) {
          return u64(i64(index(k))) < size;
        };
        if (instruction.checks) return each([inside](int k) { return !inside(k); });
        with_size(instruction.type, [&]<class T>(T) {
          each([inside, index = column<Index>(0), data = unpacked<const T*>()](int k) {
            return inside(k) ? data[index(k)] : T(0);
          });
        });
      }
    });
  }

  void run() const {
    switch (instruction.operation) {
      case Operation::index: return each([from = first](int k) { return from + k; });
      case Operation::element: return;
      case Operation::scalar:
        return with_size(instruction.type, [&]<class T>(T) {
          auto scalar = unpacked<Scalar<T>>();
          scalar.resolve();
          each([value = scalar.value](int) { return value; });
        });
      case Operation::gather: return gather();
      case Operation::where:
        return with_size(instruction.type, [&]<class T>(T) {
          each([c = column<u8>(0), a = column<T>(1), b = column<T>(2)](int k) {
            return op::where(c(k) != 0, a(k), b(k));
          });
        });
      case Operation::cast:
        return with_type(instruction.type, [&]<class To>(To) {
          apply<1, Domain::Element>([](auto a) { return op::cast<To>(a); });
        });
#define KILN_CASE(name, arity, domain, ...) \
  case Operation::name:                     \
    return apply<arity, Domain::domain>([](auto... x) { return op::name(x...); });
        KILN_EACH_OPERATION(KILN_CASE)
#undef KILN_CASE
    }
  }
};

struct Machine {
  const Program* program;
  const u64* words;

  /// Writes the block's values to `out`, and for a select its predicate to `keep`.
  void run(i64 first, int count, void* out, int value_bytes, void* keep) const {
    char* memory = static_cast<char*>(alloca(u64(program->buffers) * buffer_bytes + line_bytes));
    memory += -u64(memory) % line_bytes;
    const void* results[detail::max_instructions];
    for (int k = 0; k < program->count; ++k) {
      const Instruction& instruction = program->instructions[k];
      Loop loop{
          instruction, words + instruction.word,
          {},          k == program->value ? out : memory + i64(instruction.buffer) * buffer_bytes,
          first,       count};
      for (int a = 0; a < 3 && instruction.arguments[a] >= 0; ++a)
        loop.arguments[a] = results[instruction.arguments[a]];
      loop.run();
      results[k] = loop.result;
      if (instruction.operation == Operation::element) {
        with_size(instruction.type,
                  [&]<class T>(T) { results[k] = loop.unpacked<const T*>() + first; });
      }
    }
    if (results[program->value] != out)
      __builtin_memcpy(out, results[program->value], u64(count) * value_bytes);
    if (keep != nullptr) __builtin_memcpy(keep, results[program->keep], count);
    if (program->fault >= 0 && __builtin_memchr(results[program->fault], 1, count) != nullptr) {
      *unpack<volatile u32*>(words + program->fault_word) = 1;
    }
  }

  template <class F>
  KILN_FN void each_input(F f) const {
    for (int k = 0; k < program->count; ++k) {
      const Instruction& instruction = program->instructions[k];
      if (instruction.operation != Operation::element) continue;
      with_size(instruction.type,
                [&]<class T>(T) { f(unpack<const T*>(words + instruction.word), 0); });
    }
  }
};

/// A row whose expression is a program. `Operands` are those of its sink.
template <class T, class Operands>
struct Interpreted : Machine {
  static constexpr bool blockwise = true;
  struct Out {
    T out;
  };
  Operands arg;

  explicit Interpreted(const Machine& machine)
      : Machine(machine), arg(unpack<Operands>(words + program->sink_word)) {}

  void resolve() {
    if constexpr (requires { arg.init; }) arg.init.resolve();
  }
  KILN_FN void each_output([[maybe_unused]] auto f) const {
    if constexpr (requires { arg.out; }) f(arg.out, &Out::out);
  }
  void evaluate(i64 first, int count, Out* out) const {
    run(first, count, out, sizeof(T), nullptr);
  }

  int compact(i64 first, int count, Out* out) const {
    u8 keep[tuning::cpu_block];
    run(first, count, out, sizeof(T), keep);
    int kept = 0;
    for (int k = 0; k < count; ++k) {
      out[kept] = out[k];
      kept += keep[k];
    }
    return kept;
  }
};

// clang-format off
template <class T> struct MapOperands { T* out; };
template <class T> struct ReduceOperands { T* result; };
template <class T> struct ScanOperands { Scalar<T> init; T* out; };
template <class T> struct SelectOperands { T* out; i64* count; };
// clang-format on

template <class T, class Op>
struct Reduced : Interpreted<T, ReduceOperands<T>> {
  using Base = Interpreted<T, ReduceOperands<T>>;
  using Base::Base;
  using Totals = typename Base::Out;
  static KILN_FN void each_total(auto f) { f(Op{}, &Totals::out, &Totals::out); }
  void finish(const Totals& totals) const { *this->arg.result = totals.out; }
};

template <class T, class Operation, bool Inclusive>
struct Scanned : Interpreted<T, ScanOperands<T>> {
  using Interpreted<T, ScanOperands<T>>::Interpreted;
  using Value = T;
  using Op = Operation;
  static constexpr bool inclusive = Inclusive;
};

template <class Value, class Op>
void fold_with(const Launch& launch, const Machine& machine) {
  using T = Choose<is_signed<Value> && (is_same<Op, Sum> || is_same<Op, Prod>), Bits<Value>,
                   Value>;  // The same bits.
  using Kind = detail::Sink::Kind;
  if (machine.program->sink == Kind::reduce) reduce(launch, Reduced<T, Op>(machine));
  else if (machine.program->sink == Kind::inclusive_scan)
    scan(launch, Scanned<T, Op, true>(machine));
  else scan(launch, Scanned<T, Op, false>(machine));
}

void interpret(const Launch& launch, const Machine& machine) {
  const Program& program = *machine.program;
  const Type type = program.instructions[program.value].type;
  if (program.sink == detail::Sink::Kind::map) {
    return with_size(type,
                     [&]<class T>(T) { map(launch, Interpreted<T, MapOperands<T>>(machine)); });
  }
  if (program.sink == detail::Sink::Kind::select) {
    return with_size(
        type, [&]<class T>(T) { select(launch, Interpreted<T, SelectOperands<T>>(machine)); });
  }
  with_type(type, [&]<class T>(T) {
    switch (program.fold) {
      case Fold::sum: return fold_with<Held<T>, Sum>(launch, machine);
      case Fold::prod: return fold_with<Held<T>, Prod>(launch, machine);
      case Fold::min: return fold_with<Held<T>, Min>(launch, machine);
      case Fold::max: return fold_with<Held<T>, Max>(launch, machine);
    }
  });
}

}  // namespace

extern "C" void KILN_ENTRY(kiln_interpret)(const void* parameters, const void* operands) {
  const Launch& launch = *static_cast<const Launch*>(parameters);
  interpret(launch,
            {static_cast<const Program*>(launch.program), static_cast<const u64*>(operands)});
}

}  // namespace kiln::skeleton
