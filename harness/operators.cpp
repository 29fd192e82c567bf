// An operation is computed exactly as the manual defines it. Where an operand is only known within
// some slack, it is computed again at the ends of that range, and the result's slack covers them.
#include <algorithm>
#include <array>
#include <compare>
#include <span>

#include "harness/value.hpp"

namespace kiln::harness::reference {
namespace {

using Operands = std::initializer_list<Value>;
using Numbers = std::array<double, 3>;
using Function = double (*)(const Numbers&);
using Bits = std::uint64_t;

enum class Rounding : std::uint8_t { none, once, library };

/// In units of the last place: what a maths library may be off by, and what one step of a fold may
/// differ by from the same work in another order.
constexpr double inexact_ulps = 8;

double epsilon(Type type) {
  if (size_of(type) == 2) return type == Type::f16 ? 0x1p-10 : 0x1p-7;
  return size_of(type) == 4 ? 0x1p-23 : 0x1p-52;
}
double least_normal(Type type) { return size_of(type) == 4 ? 0x1p-126 : 0x1p-1022; }
bool is_signed(Type type) {
  return detail::with_type(type, []<class T>(T) { return std::is_signed_v<T>; });
}

/// `result`, with the marks of its operands.
Value after(Operands operands, Value result) {
  for (const Value& operand : operands) {
    result.strays |= operand.strays;
    result.is_loose |= operand.is_loose;
    if (operand.slack == anything) result.slack = anything;
  }
  return result;
}

Value unless(bool is_unsure, Value result) {
  if (is_unsure) result.slack = anything;
  return result;
}

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a - b) ? std::abs(a - b) : anything;
}

Value floating(Rounding rounding, Operands operands, Function f) {
  const Type type = operands.begin()->type;
  Numbers numbers{};
  unsigned inexact = 0;
  for (unsigned k = 0; k < operands.size(); ++k) {
    numbers[k] = operands.begin()[k].number();
    inexact |= static_cast<unsigned>(operands.begin()[k].slack > 0) << k;
  }
  Value result = after(operands, real(type, f(numbers)));
  const double number = result.number();
  for (unsigned corner = 0; inexact != 0 && corner <= inexact; ++corner) {
    if ((corner & ~inexact) != 0) continue;
    Numbers moved = numbers;
    for (unsigned k = 0; k < operands.size(); ++k) {
      const double slack = operands.begin()[k].slack;
      if (slack > 0) moved[k] += (corner >> k & 1) != 0 ? slack : -slack;
    }
    result.slack = std::max(result.slack, distance(number, real(type, f(moved)).number()));
  }
  const bool may_differ =
      rounding == Rounding::library || (rounding == Rounding::once && result.is_loose);
  if (!may_differ) return result;
  const auto given = std::span(numbers).first(operands.size());
  if (!std::isfinite(number)) {
    const bool overflowed = std::ranges::all_of(given, [](double x) { return std::isfinite(x); });
    return unless(result.is_loose && std::isinf(number) && overflowed, result);
  }
  const bool may_underflow = std::ranges::find(given, 0.0) == given.end();
  result.slack += inexact_ulps * epsilon(type) * std::abs(number);
  if (may_underflow) result.slack += least_normal(type);
  return result;
}

Value integer(Operands operands, Bits result) {
  return after(operands, bits(operands.begin()->type, result));
}

Value numeric(Rounding rounding, Operands operands, Function f, Bits wrapped) {
  return operands.begin()->is_float() ? floating(rounding, operands, f)
                                      : integer(operands, wrapped);
}

/// Whether the range of a value is wide enough to hide a pole or a turn between its ends.
bool is_vague(const Value& a, double scale) { return a.slack > 0.01 * std::abs(scale); }

std::partial_ordering order(const Value& a, const Value& b) {
  if (a.is_float()) return a.number() <=> b.number();
  return is_signed(a.type) ? std::int64_t(a.bits) <=> std::int64_t(b.bits) : a.bits <=> b.bits;
}

Value comparison(const Value& a, const Value& b, bool holds) {
  const double slack = a.slack + b.slack;
  return unless(slack > 0 && std::abs(a.number() - b.number()) <= slack,
                after({a, b}, bits(Type::boolean, holds ? 1 : 0)));
}

Value test(const Value& a, bool holds) { return after({a}, bits(Type::boolean, holds ? 1 : 0)); }

bool is_negative(const Value& a) { return is_signed(a.type) && std::int64_t(a.bits) < 0; }
Bits magnitude(const Value& a) { return is_negative(a) ? -a.bits : a.bits; }
Bits shifted_up(Bits a, Bits count) { return count < 64 ? a << count : 0; }
Bits shifted_down(Bits a, Bits count) { return count < 64 ? a >> count : 0; }

Bits floored_quotient(const Value& a, const Value& b) {
  if (a.is_float() || b.bits == 0) return 0;
  const Bits whole = magnitude(a) / magnitude(b);
  if (is_negative(a) == is_negative(b)) return whole;
  return -whole - (magnitude(a) % magnitude(b) != 0 ? 1 : 0);
}

double floored_quotient(const Numbers& x) {
  const double whole = std::floor(x[0] / x[1]);
  if (x[1] == 0) return whole;
  if (std::isinf(x[0])) return NAN;
  const double rest = whole == 0 ? x[0] : std::fma(-whole, x[1], x[0]);
  return rest != 0 && std::signbit(rest) != std::signbit(x[1]) ? whole - 1 : whole;
}

double floored_remainder(const Numbers& x) {
  const double rest = std::fmod(x[0], x[1]);
  const bool opposes = rest != 0 && std::signbit(rest) != std::signbit(x[1]);
  return std::copysign(opposes ? rest + x[1] : rest, x[1]);
}

Value extreme(const Value& a, const Value& b, bool first) {
  Value result = after({a, b}, std::isnan(a.number()) || first ? a : b);
  if (!std::isfinite(result.number())) return result;
  // Of +0 and -0 it may be either.
  const bool zeros = a.bits != b.bits && std::is_eq(order(a, b));
  result.slack = std::max({a.slack, b.slack, zeros ? least_normal(a.type) : 0});
  return result;
}

Value saturated(Type type, double number) {
  return detail::with_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const auto clamped = std::clamp<long double>(number, detail::lowest<T>, detail::highest<T>);
      if (!std::isnan(number)) return bits(type, static_cast<Bits>(static_cast<T>(clamped)));
    }
    return bits(type, 0);
  });
}

/// How many bits of an integer are zero before the first one, from bit `first` on in steps of
/// `step`.
Value zeros_from(const Value& a, int first, int step) {
  const int width = 8 * static_cast<int>(size_of(a.type));
  int count = 0;
  while (count < width && (a.bits >> (first + count * step) & 1) == 0) ++count;
  return integer({a}, count);
}

/// Words `first` and `first + 1` of Philox4x32-10.
Value philox_words(const Value& seed, const Value& k, int first) {
  constexpr Bits low = 0xffffffff;
  std::array<Bits, 4> words{k.bits & low, k.bits >> 32, 0, 0};
  std::array<Bits, 2> key{seed.bits & low, seed.bits >> 32};
  for (int round = 0; round < 10; ++round) {
    const Bits left = words[0] * 0xD2511F53;
    const Bits right = words[2] * 0xCD9E8D57;
    words = {right >> 32 ^ words[1] ^ key[0], right & low, left >> 32 ^ words[3] ^ key[1],
             left & low};
    key = {(key[0] + 0x9E3779B9) & low, (key[1] + 0xBB67AE85) & low};
  }
  return integer({seed, k}, words[first] | words[first + 1] << 32);
}

}  // namespace

Value where(const Value& condition, const Value& a, const Value& b) {
  return after({condition}, condition.bits != 0 ? a : b);
}

Value cast(Type type, const Value& a) {
  if (type == Type::boolean) return not_equal(a, Value{.type = a.type});
  if (Value{.type = type}.is_float()) {
    const float single = is_signed(a.type) ? float(std::int64_t(a.bits)) : float(a.bits);
    const Value rounded = real(type, !a.is_float() && type == Type::f32 ? single : a.number());
    Value result = after({a}, rounded);
    if (a.slack > 0) result.slack = a.slack + epsilon(type) * std::abs(a.number());
    if (a.slack > 0 && type == Type::f16) result.slack += 0x1p-24;  // Its least number.
    return result;
  }
  if (!a.is_float()) return after({a}, bits(type, a.bits));
  return unless(
      saturated(type, a.number() - a.slack).bits != saturated(type, a.number() + a.slack).bits,
      after({a}, saturated(type, a.number())));
}

/// The bits of a NaN are not defined.
Value view(Type type, const Value& a) {
  Bits stored = 0;
  store(a, &stored);
  const Value result = after({a}, load(type, &stored));
  return unless(a.slack > 0 || std::isnan(a.number()), result);
}

#define KILN_OF_X(expression) [](const Numbers& x) -> double { return expression; }

// clang-format off
Value add(const Value& a, const Value& b) { return numeric(Rounding::once, {a, b}, KILN_OF_X(x[0] + x[1]), a.bits + b.bits); }
Value subtract(const Value& a, const Value& b) { return numeric(Rounding::once, {a, b}, KILN_OF_X(x[0] - x[1]), a.bits - b.bits); }
Value multiply(const Value& a, const Value& b) { return numeric(Rounding::once, {a, b}, KILN_OF_X(x[0] * x[1]), a.bits * b.bits); }
Value negative(const Value& a) { return numeric(Rounding::none, {a}, KILN_OF_X(-x[0]), -a.bits); }
Value abs(const Value& a) { return numeric(Rounding::none, {a}, KILN_OF_X(std::abs(x[0])), magnitude(a)); }
Value square(const Value& a) { return multiply(a, a); }
Value minimum(const Value& a, const Value& b) { return extreme(a, b, std::is_lt(order(a, b))); }
Value maximum(const Value& a, const Value& b) { return extreme(a, b, std::is_gt(order(a, b))); }

Value bitwise_and(const Value& a, const Value& b) { return integer({a, b}, a.bits & b.bits); }
Value bitwise_or(const Value& a, const Value& b) { return integer({a, b}, a.bits | b.bits); }
Value bitwise_xor(const Value& a, const Value& b) { return integer({a, b}, a.bits ^ b.bits); }
Value invert(const Value& a) { return integer({a}, a.type == Type::boolean ? a.bits ^ 1 : ~a.bits); }
Value left_shift(const Value& a, const Value& b) { return integer({a, b}, shifted_up(a.bits, b.bits)); }
Value right_shift(const Value& a, const Value& b) { return integer({a, b}, is_negative(a) ? ~shifted_down(~a.bits, b.bits) : shifted_down(a.bits, b.bits)); }

Value equal(const Value& a, const Value& b) { return comparison(a, b, std::is_eq(order(a, b))); }
Value not_equal(const Value& a, const Value& b) { return comparison(a, b, std::is_neq(order(a, b))); }
Value less(const Value& a, const Value& b) { return comparison(a, b, std::is_lt(order(a, b))); }
Value less_equal(const Value& a, const Value& b) { return comparison(a, b, std::is_lteq(order(a, b))); }
Value greater(const Value& a, const Value& b) { return comparison(a, b, std::is_gt(order(a, b))); }
Value greater_equal(const Value& a, const Value& b) { return comparison(a, b, std::is_gteq(order(a, b))); }
Value isnan(const Value& a) { return test(a, std::isnan(a.number())); }
Value isinf(const Value& a) { return test(a, std::isinf(a.number())); }
Value isfinite(const Value& a) { return test(a, std::isfinite(a.number())); }

#define KILN_UNARY(rounding, name, f) \
  Value name(const Value& a) { return floating(Rounding::rounding, {a}, KILN_OF_X(std::f(x[0]))); }
#define KILN_PERIODIC(name) \
  Value name(const Value& a) { return unless(is_vague(a, 1), floating(Rounding::library, {a}, KILN_OF_X(std::name(x[0])))); }
#define KILN_BINARY(rounding, name, f) \
  Value name(const Value& a, const Value& b) { return floating(Rounding::rounding, {a, b}, KILN_OF_X(std::f(x[0], x[1]))); }

KILN_UNARY(none, floor, floor) KILN_UNARY(none, ceil, ceil) KILN_UNARY(none, trunc, trunc)
KILN_UNARY(none, rint, nearbyint) KILN_UNARY(once, sqrt, sqrt)
KILN_UNARY(library, exp, exp) KILN_UNARY(library, exp2, exp2) KILN_UNARY(library, expm1, expm1)
KILN_UNARY(library, log, log) KILN_UNARY(library, log2, log2) KILN_UNARY(library, log10, log10)
KILN_UNARY(library, log1p, log1p)
KILN_PERIODIC(sin) KILN_PERIODIC(cos) KILN_PERIODIC(tan)
KILN_UNARY(library, arcsin, asin) KILN_UNARY(library, arccos, acos) KILN_UNARY(library, arctan, atan)
KILN_UNARY(library, sinh, sinh) KILN_UNARY(library, cosh, cosh) KILN_UNARY(library, tanh, tanh)
KILN_UNARY(library, erf, erf) KILN_UNARY(library, erfc, erfc)
KILN_BINARY(none, copysign, copysign) KILN_BINARY(library, arctan2, atan2)
KILN_BINARY(library, hypot, hypot) KILN_BINARY(library, power, pow)
    // clang-format on

    Value divide(const Value& a, const Value& b) {
  return unless(b.slack > 0 && b.slack >= std::abs(b.number()),
                floating(Rounding::once, {a, b}, KILN_OF_X(x[0] / x[1])));
}

/// A float quotient too large to be exact is rounded more than once.
Value floor_divide(const Value& a, const Value& b) {
  const bool is_large = a.is_float() && std::abs(a.number() / b.number()) * epsilon(a.type) > 0.125;
  return unless(is_vague(b, b.number()), numeric(is_large ? Rounding::library : Rounding::none,
                                                 {a, b}, floored_quotient, floored_quotient(a, b)));
}

Value remainder(const Value& a, const Value& b) {
  const Bits rest = b.bits == 0 ? 0 : a.bits - floored_quotient(a, b) * b.bits;
  const bool may_wrap = a.is_float() && floor_divide(a, b).slack > 0 && a.slack + b.slack > 0;
  return unless(may_wrap, numeric(Rounding::once, {a, b}, floored_remainder, rest));
}

Value fma(const Value& a, const Value& b, const Value& c) {
  const Function single = KILN_OF_X(std::fma(float(x[0]), float(x[1]), float(x[2])));
  const Function wide = KILN_OF_X(std::fma(x[0], x[1], x[2]));
  return floating(Rounding::once, {a, b, c}, size_of(a.type) == 4 ? single : wide);
}

Value rsqrt(const Value& a) { return divide(real(a.type, 1), sqrt(a)); }

Value clip(const Value& a, const Value& b, const Value& c) { return minimum(maximum(a, b), c); }

Value sign(const Value& a) {
  const Function f = KILN_OF_X(std::isnan(x[0]) ? x[0] : x[0] == 0 ? 0 : std::copysign(1, x[0]));
  return numeric(Rounding::none, {a}, f, is_negative(a) ? ~Bits{0} : Bits{a.bits != 0});
}

Value bitwise_count(const Value& a) {
  Bits ones = 0;
  for (unsigned bit = 0; bit < 8 * size_of(a.type); ++bit) ones += a.bits >> bit & 1;
  return integer({a}, ones);
}
Value leading_zeros(const Value& a) { return zeros_from(a, 8 * int(size_of(a.type)) - 1, -1); }
Value trailing_zeros(const Value& a) { return zeros_from(a, 0, 1); }

Value philox_low(const Value& a, const Value& b) { return philox_words(a, b, 0); }
Value philox_high(const Value& a, const Value& b) { return philox_words(a, b, 2); }

}  // namespace kiln::harness::reference
