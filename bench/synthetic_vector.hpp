#pragma once

#include <kiln/device_vec.hpp>

namespace kiln::bench {

/// Element i is f(i).
template <class T, class F>
DeviceVec<T> tabulate(std::size_t n, Device device, F f) {
  auto host = DeviceVec<T>::uninitialized(n, Device::cpu());
  T* values = host.data();
#pragma omp parallel for
  for (std::size_t i = 0; i < n; ++i) values[i] = static_cast<T>(f(i));
  return device == Device::cpu() ? std::move(host) : DeviceVec<T>(host, device);
}

/// All threads touch the pages first: the driver would take much longer to do that alone.
template <class Vector, class T = std::remove_const_t<typename Vector::value_type>>
DeviceVec<T> on_host(const Vector& vector) {
  auto host = tabulate<T>(vector.size(), Device::cpu(), [](std::size_t) { return T{}; });
  host.copy_from(vector);
  return host;
}

/// How many elements of a vector or view fail `holds(i, element)`.
template <class Vector, class F>
std::size_t count_wrong(const Vector& vector, F holds) {
  const auto host = on_host(vector);
  const auto* values = host.data();
  std::size_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (std::size_t i = 0; i < host.size(); ++i) wrong += holds(i, values[i]) ? 0 : 1;
  return wrong;
}

inline std::string describe_wrong(std::size_t wrong) {
  return wrong == 0 ? "" : std::to_string(wrong) + " elements are wrong";
}

}  // namespace kiln::bench
