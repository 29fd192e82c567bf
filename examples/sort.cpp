// Ranks players by score. The sort is stable, so a tie keeps its order.
#include <iostream>
#include <kiln/kiln.hpp>

int main() {
  auto scores = kiln::DeviceVec<float>::from_host({7.5F, 9, -2, 7.5F});
  auto players = kiln::DeviceVec<int>::from_host({10, 11, 12, 13});

  kiln::sort_by_key(scores, players, kiln::Order::descending);

  for (const int player : players.to_host()) std::cout << player << '\n';
  return players.to_host() == std::vector{11, 10, 13, 12} ? 0 : 1;
}
