// A chain, spelled out. fused_collect and fused_reduce insist on a kernel that is already built.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto a = kiln::DeviceVec<float>::from_host({1, 2, 3});
  const auto b = kiln::DeviceVec<float>::from_host({4, 5, 6});

  const auto scaled = kiln::fused_collect(a.iter().add(b.iter()).mul_scalar(3.0F));
  const float total =
      kiln::fused_reduce(scaled.iter().transform([](auto x, auto y) { return x * y; }, a));

  std::cout << total << '\n';
  return total == 15 + 42 + 81 ? 0 : 1;
}
