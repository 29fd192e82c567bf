// Any expression is one kernel: a table's if a row matches, else one made on first use.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto a = kiln::DeviceVec<float>::from_host({1, 2, 3});
  const auto b = kiln::DeviceVec<float>::from_host({4, 6, 3});

  const auto scaled = (a + b) * 3.0F;
  const auto distance = where(a < b, b - a, a - b);

  std::cout << kiln::explain(scaled) << '\n' << kiln::explain(distance, kiln::Fold::max) << '\n';
  return scaled.collect().to_host() == std::vector<float>{15, 24, 18} && distance.max() == 4 ? 0
                                                                                             : 1;
}
