// The arithmetic of the references: the table's language once more, slowly and from its manual.
#pragma once

#include <cmath>
#include <cstdint>
#include <kiln/types.hpp>
#include <string>

namespace kiln::harness::reference {

constexpr double anything = std::numeric_limits<double>::infinity();

struct Value {
  Type type = Type::boolean;
  bool strays = false;     ///< It rests on a gather out of range.
  bool is_loose = false;   ///< It is part of a fold, which a kernel may round in another order.
  std::uint64_t bits = 0;  ///< Of a double, or of an integer that is extended to 64 bits.
  double slack = 0;        ///< How far a right result may be from it.

  bool is_float() const;
  double number() const;
  /// Whether a comparison with it can find a mistake, also at a greater length.
  bool is_telling() const;
  bool admits(const Value& found) const;
  std::string mismatch(std::size_t place, const Value& found) const;
};

/// Each rounds or wraps to the type.
Value real(Type type, double number);
Value bits(Type type, std::uint64_t integer);
inline Value position(std::int64_t i) { return bits(Type::i64, i); }

/// Whether it is exactly a sum of products of two eighths.
inline bool is_in_eighths(const Value& value) {
  return value.slack == 0 && std::floor(value.number() * 64) == value.number() * 64;
}

Value load(Type type, const void* from);
void store(const Value& value, void* to);

Value where(const Value& condition, const Value& a, const Value& b);
Value cast(Type type, const Value& a);
Value view(Type type, const Value& a);

#define KILN_PARAMETERS_1 const Value& a
#define KILN_PARAMETERS_2 KILN_PARAMETERS_1, const Value& b
#define KILN_PARAMETERS_3 KILN_PARAMETERS_2, const Value& c
#define KILN_DECLARE(name, arity, ...) Value name(KILN_PARAMETERS_##arity);
KILN_EACH_OPERATION(KILN_DECLARE)
#undef KILN_DECLARE

}  // namespace kiln::harness::reference
