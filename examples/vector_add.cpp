// Adds two vectors, on the GPU if there is one.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto a = kiln::DeviceVec<float>::from_host({1, 2, 3});
  const auto b = kiln::DeviceVec<float>::from_host({10, 20, 30});

  const std::vector<float> sum = kiln::map_add(a, b).to_host();

  std::cout << sum[0] << ' ' << sum[1] << ' ' << sum[2] << " on " << kiln::device_name(a.device())
            << '\n';
  return sum == std::vector<float>{11, 22, 33} ? 0 : 1;
}
