// Turns lengths into offsets.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto lengths = kiln::DeviceVec<int>::from_host({3, 1, 4, 1});

  const std::vector<int> offsets = kiln::exclusive_scan(lengths).to_host();

  for (const int offset : offsets) std::cout << offset << '\n';
  return offsets == std::vector{0, 3, 4, 8} ? 0 : 1;
}
