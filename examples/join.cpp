// SELECT SUM(quantity * price) FROM orders JOIN products USING (product), on synthetic tables.
// The lookup, the multiplication and the sum are one launch.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto product_ids = kiln::cast<std::uint32_t>(kiln::counting(1000) * 2).collect();
  const auto prices = kiln::cast<double>(product_ids % 50).collect();
  const auto ordered = kiln::cast<std::uint32_t>(kiln::counting(100'000) * 7 % 3000).collect();
  const kiln::DeviceVec<double> quantities(ordered.size(), 3.0);

  kiln::HashMap<std::uint32_t, double> price_of;
  price_of.insert(product_ids, prices);
  const double revenue = kiln::join_dot(price_of, ordered, quantities);

  double expected = 0;
  for (const std::uint32_t id : ordered.to_host())
    expected += id < 2000 && id % 2 == 0 ? 3 * (id % 50) : 0;
  std::cout << "revenue " << revenue << '\n';
  return revenue == expected ? 0 : 1;
}
