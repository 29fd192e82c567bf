// Chains that are hard to write as rows. It prints what each gives. With HAS_ROWS it is linked with
// the rows that an earlier run recorded.
#include <iostream>
#include <kiln/kiln.hpp>
#include <own_patterns.hpp>
#ifdef HAS_ROWS
#include <recorded_patterns.hpp>
#endif

int main() {
  using kiln::Chain;
  const auto v = kiln::DeviceVec<double>::from_host({4, 81, 9});
  const auto k = kiln::DeviceVec<std::int32_t>::from_host({1, -1, 0});
  const kiln::DeviceVec<std::int32_t> ones(130, 1);

  const Chain<double> y = take(v, k);
  Chain<double> root = y;
  for (int step = 0; step < 40; ++step) root = (root + y / root) * 0.5;

  Chain<std::int32_t> deep = k.iter();
  for (int step = 0; step < 200; ++step) deep = step % 2 == 0 ? k - deep : ~deep;

  Chain<std::int32_t> longest = k.iter();
  for (int step = 0; step < 128; ++step) longest = longest + ((k << k) - (k % ones.subview(0, 3)));

  Chain<std::int32_t> widest = ones.subview(0, 3).iter();
  for (int step = 1; step < 128; ++step) widest = widest + ones.subview(step, 3);

  std::cout << root.select(k >= 0).to_host()[1] << ' ' << where(k >= 0, root, v).sum() << ' '
            << deep.collect().to_host()[0] << ' ' << longest.argmax() << ' '
            << widest.inclusive_scan(kiln::Fold::sum, 1).to_host()[2] << ' ' << (v > 5.0).all()
            << ' ' << own::folds::affine(v * v, v).b.exclusive_scan(1, 2).to_host()[1] << ' '
            << own::folds::affine(v, v).a.reduce() << ' '
            << searchsorted(ones, (k + k).view<std::uint32_t>().view<std::int32_t>(),
                            kiln::SearchSide::right)
                   .sum()
            << '\n';
}
