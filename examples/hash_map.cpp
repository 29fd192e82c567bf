// Counts how often each key occurs.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  const auto words = kiln::DeviceVec<std::uint32_t>::from_host({7, 3, 7, 7, 9});
  const kiln::DeviceVec<std::uint32_t> ones(words.size(), 1);

  kiln::HashMap<std::uint32_t, std::uint32_t> counts;
  counts.insert_or_combine(words, ones, kiln::Combine::sum);
  counts.erase({9});

  const auto found = counts.find({7, 3, 9}, /*missing=*/0).to_host();
  std::cout << counts.size() << " keys; 7 occurs " << found[0] << " times\n";
  return found == std::vector<std::uint32_t>{3, 1, 0} ? 0 : 1;
}
