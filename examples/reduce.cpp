// Reduces a vector: once to the host, and once to a scalar that stays on the device.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  auto a = kiln::DeviceVec<double>::from_host({3, 4});
  const double squares = kiln::dot(a, a);

  kiln::Queue queue;
  kiln::DeviceScalar<double> largest;
  kiln::reduce_max(queue, a, largest);
  kiln::map_mul_scalar(queue, a, largest, a);  // The host has not waited for `largest`.
  queue.wait();

  std::cout << "a . a = " << squares << ", sum of a * max(a) = " << kiln::reduce_sum(a) << '\n';
  return squares == 25 && kiln::reduce_sum(a) == 28 ? 0 : 1;
}
