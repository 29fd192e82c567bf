// A user's program: a map, a scan, a product, a hash table, a row of their own, and a chain without
// one.
#include <iostream>
#include <kiln/kiln.hpp>
#include <mine_patterns.hpp>

int main() {
  const auto a = kiln::DeviceVec<float>::from_host({1, 5});
  const kiln::SparseMatrix<double> matrix(kiln::CsrMatrix<double>{1, 2, {0, 2}, {0, 1}, {3, 4}});
  kiln::HashMap<int, int> table;
  table.insert({7}, {8});
  const auto unlisted =
      kiln::cast<double>(where(a > 2.0F, a % 3.0F, -a)) * kiln::cast<double>(kiln::counting(2) + 1);
  std::cout << kiln::explain(unlisted) << '\n';

  const bool right[] = {
      kiln::map_add(a, a).to_host() == std::vector<float>{2, 10},
      kiln::exclusive_scan(kiln::DeviceVec<int>(3, 2)).to_host() == std::vector{0, 2, 4},
      kiln::spmv(matrix, kiln::DeviceVec<double>(2, 1.0)).to_host() == std::vector{7.0},
      table.find({7, 9}, -1).to_host() == std::vector{8, -1},
      mine::clamp(a, 2, 4).to_host() == std::vector<float>{2, 4},
      kiln::fused_collect(minimum(maximum(a, 2.0F), 3.0F)).to_host() == std::vector<float>{2, 3},
      unlisted.collect().to_host() == std::vector{-1.0, 4.0},
  };
  for (const bool one : right) {
    if (!one) return 1;
  }
  return 0;
}
