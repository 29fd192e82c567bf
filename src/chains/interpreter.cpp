// Runs a program a block at a time, each instruction as one vectorised loop. Built once for each
// instruction set: nothing here may have external linkage.
#include <alloca.h>

#include "chains/program.hpp"
#include "families/map/cpu.hpp"
#include "families/select/cpu.hpp"
#include "kernels/cpu/columns.hpp"
#include "kernels/cpu/fed.hpp"

namespace kiln::skeleton {
namespace {

using detail::Domain;
using detail::Instruction;
using detail::Operation;
using detail::Program;
using detail::with_type;

constexpr int buffer_bytes = tuning::cpu_block * 8;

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
        if (instruction.operation == Operation::lacks)
          return each([inside](int k) { return !inside(k); });
        with_size(instruction.type, [&]<class T>(T) {
          each([inside, index = column<Index>(0), data = unpacked<const T*>()](int k) {
            return inside(k) ? data[index(k)] : T(0);
          });
        });
      }
    });
  }

  void search(Side side) const {
    with_type(instruction.argument_type, [&]<class T>(T) {
      if constexpr (detail::is_in<T>(Domain::Numeric))
        each([side, sorted = unpacked<Gathered<T>>(), wanted = column<T>(0)](int k) {
          return sorted.place_of(wanted(k), side);
        });
    });
  }

  void run() const {
    switch (instruction.operation) {
      case Operation::index: return each([from = first](int k) { return from + k; });
      case Operation::element: return;
      case Operation::scalar:
        return with_size(instruction.type, [&]<class T>(T) {
          auto scalar = unpacked<Scalar<T>>();
          fetch(scalar);
          each([value = scalar.value](int) { return value; });
        });
      case Operation::gather:
      case Operation::lacks: return gather();
      case Operation::search_left: return search(Side::left);
      case Operation::search_right: return search(Side::right);
      case Operation::view:
        return void(__builtin_memcpy(result, arguments[0], count * size_of(instruction.type)));
      case Operation::where:
        return with_size(instruction.type, [&]<class T>(T) {
          each([c = column<u8>(0), a = column<T>(1), b = column<T>(2)](int k) {
            return op::where(c(k) != 0, a(k), b(k));
          });
        });
      case Operation::cast:
        return with_type(instruction.type, [&]<class To>(To) {
          apply<1, Domain::Stored>([](auto a) { return op::cast<To>(a); });
        });
#define KILN_CASE(name, arity, domain, ...) \
  case Operation::name:                     \
    return apply<arity, Domain::domain>([](auto... x) { return op::name(x...); });
        KILN_EACH_OPERATION(KILN_CASE)
#undef KILN_CASE
    }
  }
};

/// The sinks that only move values, as bits.
template <class T>
struct Storing : Expression {
  using Inputs = Tuple<T>;
  using Outputs = Tuple<T>;
  static KILN_FN void element(auto& sink, i64 /*i*/, T value) { sink.store(value); }
};

template <class T>
struct Selecting : Expression {
  using Inputs = Tuple<T, bool>;
  using Outputs = Tuple<T>;
  using Results = Tuple<i64>;
  static KILN_FN void element(auto& sink, i64 /*i*/, T value, bool keep) {
    sink.keep(keep);
    sink.store(value);
  }
};

/// Asks for the inputs of a later block, and gives those of this one.
const void* input_block(const Loop& loop) {
  const void* block = nullptr;
  with_size(loop.instruction.type, [&]<class T>(T) {
    block = loop.unpacked<const T*>() + loop.first;
    prefetch_elements<tuning::cpu_block>(static_cast<const T*>(block));
  });
  return block;
}

}  // namespace

extern "C" void KILN_ENTRY(kiln_chain_fill)(const Feed& feed, const void* operands, i64 first,
                                            int count, void* room, const void** columns) {
  const auto& program = static_cast<const Program&>(feed);
  const auto* words = static_cast<const u64*>(operands);
  char* own =
      static_cast<char*>(alloca(u64(program.buffers - program.roots) * buffer_bytes + line_bytes));
  own += -u64(own) % line_bytes;
  const void* results[detail::max_instructions];
  for (int k = 0; k < program.count; ++k) {
    const Instruction& instruction = program.instructions[k];
    const i64 buffer = instruction.buffer;
    char* result = buffer < program.roots ? static_cast<char*>(room) + buffer * buffer_bytes
                                          : own + (buffer - program.roots) * buffer_bytes;
    Loop loop{instruction, words + instruction.word, {}, result, first, count};
    for (int a = 0; a < 3 && instruction.arguments[a] >= 0; ++a)
      loop.arguments[a] = results[instruction.arguments[a]];
    loop.run();
    results[k] = instruction.operation == Operation::element ? input_block(loop) : result;
  }
  for (int k = 0; k < program.roots; ++k) columns[k] = results[program.root[k]];
  if (program.out_of_range >= 0 &&
      __builtin_memchr(results[program.out_of_range], 1, count) != nullptr)
    *unpack<volatile u32*>(words + program.fault_word) = 1;
}

/// A second root is a select's predicate.
extern "C" void KILN_ENTRY(kiln_chain_store)(const void* job, const void* operands) {
  const auto& launch = as<Launch>(job);
  const auto& program = static_cast<const Program&>(*launch.feed);
  with_size(program.instructions[program.root[0]].type, [&]<class T>(T) {
    if (program.roots == 1) map(launch, Fed<Storing<T>>(launch, operands));
    else select(launch, Fed<Selecting<T>>(launch, operands));
  });
}

}  // namespace kiln::skeleton
