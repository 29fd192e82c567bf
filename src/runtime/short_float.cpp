// The host's conversions of 16-bit floats, by arithmetic. Kernels have their own, by bits.
#include <algorithm>
#include <cmath>
#include <kiln/types.hpp>

namespace kiln::detail {
namespace {

constexpr int sign_bit = 0x8000;

struct Format {
  int fraction_bits;
  int least_exponent;  ///< Of a normal number.
  int infinity;

  explicit Format(int exponent_bits)
      : fraction_bits(15 - exponent_bits),
        least_exponent(2 - (1 << (exponent_bits - 1))),
        infinity(((1 << exponent_bits) - 1) << fraction_bits) {}
};

}  // namespace

std::uint16_t short_float_bits(double number, int exponent_bits) {
  const Format format(exponent_bits);
  const int sign = std::signbit(number) ? sign_bit : 0;
  if (std::isnan(number)) return sign_bit - 1;
  if (std::isinf(number)) return sign | format.infinity;
  const int exponent = std::max(std::ilogb(number), format.least_exponent);
  // The leading one, and any carry out of the fraction, add to the exponent's field.
  const auto digits = static_cast<int>(
      std::nearbyint(std::ldexp(std::abs(number), format.fraction_bits - exponent)));
  const int bits = ((exponent - format.least_exponent) << format.fraction_bits) + digits;
  return sign | std::min(bits, format.infinity);
}

float short_float_value(std::uint16_t bits, int exponent_bits) {
  const Format format(exponent_bits);
  const int magnitude = bits & ~sign_bit;
  if (magnitude > format.infinity) return NAN;
  const int above_least = std::max((magnitude >> format.fraction_bits) - 1, 0);
  const auto digits = static_cast<float>(magnitude - (above_least << format.fraction_bits));
  const float value =
      magnitude == format.infinity
          ? INFINITY
          : std::ldexp(digits, format.least_exponent + above_least - format.fraction_bits);
  return (bits & sign_bit) != 0 ? -value : value;
}

}  // namespace kiln::detail
