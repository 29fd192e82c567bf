// The CPU's transcendental functions, which come from a vector library.
#include <cmath>

#include "kernels/vector_maths.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

/// Every magnitude and both signs, after the values at which functions have rules of their own.
template <class T>
std::vector<T> arguments(std::uint64_t seed) {
  using Limits = std::numeric_limits<T>;
  const T special[] = {0,
                       -T(0),
                       1,
                       -1,
                       0.5,
                       Limits::infinity(),
                       -Limits::infinity(),
                       Limits::quiet_NaN(),
                       Limits::denorm_min(),
                       Limits::max()};
  std::vector<T> values = noise<T>(2003, seed);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int range = i % 2 == 0 ? 8 : Limits::max_exponent;
    values[i] =
        i < 100 ? special[seed == 0 ? i % 10 : i / 10]
                : std::ldexp(values[i], static_cast<int>(scramble(i + seed) % (2 * range)) - range);
  }
  return values;
}

template <class T>
bool is_near(T found, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(found);
  if (std::signbit(found) != std::signbit(rounded)) return false;
  if (std::isinf(rounded) || exact == 0) return found == rounded;
  const T unit = std::abs(rounded) - std::nextafter(std::abs(rounded), T(0));
  return std::abs(found - exact) <= 4.5L * std::max(unit, std::numeric_limits<T>::denorm_min());
}

template <class T, class Chained, class Exact>
void check_function(std::string_view name, Chained chained, Exact exact) {
  CAPTURE(name);
  const std::vector<T> a = arguments<T>(0);
  const std::vector<T> b = arguments<T>(1);
  const auto x = on(Device::cpu(), a);
  const auto y = on(Device::cpu(), b);
  const std::vector<T> all = chained(x.iter(), y.iter()).collect().to_host();
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!is_near(all[i], exact(a[i], b[i]))) FAIL("of ", a[i], " and ", b[i], " is ", all[i]);
  }
  // Short pieces meet the scalar and the narrow forms.
  for (std::size_t first = 1, length = 1; first + length <= 400; first += length++) {
    const auto piece = chained(x.subview(first, length).iter(), y.subview(first, length).iter());
    CHECK(
        same_bits(piece.collect().to_host(), {all.begin() + first, all.begin() + first + length}));
  }
}

#define KILN_CHECK_UNARY(name, c_name)                           \
  check_function<T>(                                             \
      #name, [](const auto& a, const auto&) { return name(a); }, \
      [](long double a, long double) { return std::c_name(a); });
#define KILN_CHECK_BINARY(name, c_name)                               \
  check_function<T>(                                                  \
      #name, [](const auto& a, const auto& b) { return name(a, b); }, \
      [](long double a, long double b) { return std::c_name(a, b); });

template <class T>
void check_functions() {
  KILN_CHECK_UNARY(exp, exp)
  KILN_UNARY_TRANSCENDENTALS(KILN_CHECK_UNARY)
  KILN_BINARY_TRANSCENDENTALS(KILN_CHECK_BINARY)
  const auto k = on(Device::cpu(), tabulate<T>(11, [](std::size_t i) { return i; }));
  const auto tens = tabulate<T>(11, [](std::size_t i) { return std::pow(10.0, i); });
  CHECK(log2(exp2(k)).collect().to_host() == k.to_host());
  CHECK(power(T(10), k).collect().to_host() == tens);
  const auto powers = on(Device::cpu(), tens);
  CHECK(log10(powers).collect().to_host() == k.to_host());
}

}  // namespace

TEST_CASE("transcendental functions are within four units, wherever an element stands [cpu]") {
  check_functions<float>();
  check_functions<double>();
}

}  // namespace kiln::test
