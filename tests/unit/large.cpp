// Sizes beyond 32 bits, and long runs. They need a GPU with 60 GB.
#include <fstream>
#include <set>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Word = std::uint32_t;
using Long = std::int64_t;

constexpr std::size_t beyond = (std::size_t{1} << 32) + 12'345;

bool has_room(Device device) {
  release_memory(device);
  if (error_of([&] { (void)DeviceVec<Word>::uninitialized(std::size_t{15} << 30, device); })[0] ==
      '(')
    return true;
  harness::skip("less than 60 GB of GPU memory");
  return false;
}

Long count(const Chain<bool>& flags) { return cast<Long>(flags).sum(); }

/// A different number for each 32-bit one.
Chain<Word> mixed(const Chain<Long>& i) {
  return (cast<Word>(i) ^ cast<Word>(i) >> 15) * 0x2c1b3c6dU;
}

long resident_pages() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident;
}

}  // namespace

GPU_TEST("large: map, reduce, scan and select around 2^31 and 2^32 elements") {
  if (!has_room(device)) return;
  Queue queue(device);
  auto memory = DeviceVec<std::int32_t>::uninitialized(beyond, device);
  DeviceScalar<Long> kept(device);
  for (const std::size_t n : {(std::size_t{1} << 31) - 1, (std::size_t{1} << 31) + 1,
                              (std::size_t{1} << 32) - 1, beyond}) {
    CAPTURE(n);
    const View<std::int32_t> a = memory.subview(0, n);
    a.fill(1);
    map_add_scalar(queue, a, 2, a);
    CHECK(cast<Long>(a).sum() == 3 * Long(n));
    CHECK(reduce_sum(a) == static_cast<std::int32_t>(3 * n));
    exclusive_scan(queue, a, a);
    CHECK(count(a != cast<std::int32_t>(counting(n) * 3)) == 0);
    a.iter().select(queue, counting(n) != 5, a, kept);
    CHECK(kept.to_host() == Long(n) - 1);
    CHECK(count(a.subview(5, n - 6) != cast<std::int32_t>((counting(n - 6) + 6) * 3)) == 0);
  }
}

GPU_TEST("large: sort beyond 2^32 keys") {
  if (!has_room(device)) return;
  auto keys = DeviceVec<Word>::uninitialized(beyond, device);
  mixed(counting(beyond)).collect_into(keys);
  const auto checksum = [&] { return cast<Long>(mixed(cast<Long>(keys))).sum(); };
  const Long before = checksum();
  sort(keys);
  CHECK(count(keys.subview(0, beyond - 1) > keys.subview(1)) == 0);
  CHECK(checksum() == before);
}

GPU_TEST("large: a matrix of more than 2^31 entries") {
  if (!has_room(device)) return;
  constexpr Long rows = 1 << 25;
  constexpr Long length = 65;
  auto offsets = DeviceVec<Long>::uninitialized(rows + 1, device);
  auto columns = DeviceVec<std::int32_t>::uninitialized(rows * length, device);
  auto values = DeviceVec<float>::uninitialized(columns.size(), device);
  const Chain<Long> entry = counting(columns.size());
  (counting(rows + 1) * length).collect_into(offsets);
  cast<std::int32_t>((floor_divide(entry, length) * 3 + entry % length) % rows)
      .collect_into(columns);
  cast<float>(floor_divide(entry, length) % 1000).collect_into(values);
  const CsrView<float, Long, std::int32_t> view{rows, rows, offsets, columns, values};
  const DeviceVec<float> x(rows, 2.0F, device);
  for (const SparseOptions& options :
       {SparseOptions{Format::csr}, {Format::csr, 0, 0, true}, {Format::hll}}) {
    const auto y = spmv(SparseMatrix<float>(view, options), x);
    CHECK(count(y != cast<float>(counting(rows) % 1000 * (2 * length))) == 0);
  }
}

GPU_TEST(
    "large: a partitioned insert, with even and with skewed keys, and without room for its "
    "scratch") {
  if (!has_room(device)) return;
  constexpr std::size_t n = 40'000'000;
  auto keys = DeviceVec<Word>::uninitialized(n, device);
  const DeviceVec<Word> ones(n, 1, device);
  HashMap<Word, Word> table(device);
  table.reserve(6 * n);  // Over 2 GiB of slots, which take a third pass.
  mixed(counting(n)).collect_into(keys);
  table.insert_or_combine(keys, ones, Combine::sum);
  const auto skewed = where(counting(n) % 2 == 0, keys, ~0U).collect();
  table.insert_or_combine(skewed, ones, Combine::sum);
  const auto held = table.entries();
  CHECK(cast<Long>(held.values).sum() == Long(2 * n));
  CHECK(table.size() == n + 1 - count(keys == ~0U));

  auto found = table.find(keys, 0);
  CHECK(count(found != where(counting(n) % 2 == 0, 2U, 1U)) == 0);
  release_memory(device);
  std::vector<DeviceVec<std::uint8_t>> hoard;
  for (std::size_t bytes = std::size_t{1} << 36; bytes >= 1 << 26; bytes /= 2) {
    while (error_of([&] {
             hoard.push_back(DeviceVec<std::uint8_t>::uninitialized(bytes, device));
           })[0] == '(')
      continue;
  }
  CHECK_ERROR("out of memory", table.reserve(10 * n));
  table.insert_or_assign(keys, keys);
  hoard.clear();
  found = table.find(keys, 0);
  CHECK(count(found != keys) == 0);
}

GPU_TEST("large: a million mixed calls keep memory flat") {
  Queue queue(device);
  DeviceVec<std::int32_t> a(30'000, 1, device);
  DeviceVec<std::int32_t> b(a.size(), device);
  DeviceScalar<Long> kept(device);
  DeviceScalar<std::int32_t> total(device);
  long pages = 0;
  std::size_t scratch = 0;
  std::set<const void*> addresses;
  for (int round = 0; round < 200'000; ++round) {
    inclusive_scan(queue, a, b);
    select_greater(queue, b, round % 1000, b, kept);
    reduce_max(queue, b, total);
    map_add(queue, a, a, b);
    addresses.insert(DeviceVec<float>::uninitialized(1 + round % 5000, device).data());
    if (round % 20'000 != 0) continue;
    queue.wait();
    CHECK((kept.to_host() == 30'000 && total.to_host() == 30'000));
    if (round != 20'000) continue;
    pages = resident_pages();
    scratch = queue.scratch_bytes();
  }
  queue.wait();
  CHECK(resident_pages() - pages < 2048);
  CHECK(queue.scratch_bytes() == scratch);
  CHECK(addresses.size() < 1000);
}

GPU_TEST("large: a thousand reruns beside other work give the same bits") {
  constexpr std::size_t n = 3'000'001;
  const auto a = on(device, noise<float>(n));
  CsrMatrix<float> csr{30'000, n, {0}, {}, {}};
  for (std::size_t r = 0; r < csr.rows; ++r)
    csr.row_offsets.push_back(csr.row_offsets.back() + Long(r % 500 == 0 ? 20'000 : r % 40));
  csr.columns =
      tabulate<std::int32_t>(csr.row_offsets.back(), [](std::size_t e) { return scramble(e) % n; });
  csr.values = noise<float>(csr.nnz(), 2);
  const SparseMatrix<float> matrices[] = {SparseMatrix<float>(csr, {Format::csr}, device),
                                          SparseMatrix<float>(csr, {Format::hll}, device)};
  const float total = dot(a, a);
  const DeviceVec<float> first[] = {inclusive_scan(a), spmv(matrices[0], a), spmv(matrices[1], a)};
  DeviceVec<float> again[] = {first[0], first[1], first[2]};
  DeviceVec<float> other = a;
  DeviceScalar<float> sum(device);
  Queue queue(device);
  Queue beside(device);
  Long differences = 0;
  for (int round = 0; round < 1000; ++round) {
    sort(beside, other.subview(0, scramble(round) % n));
    dot(queue, a, a, sum);
    inclusive_scan(queue, a, again[0]);
    for (int k = 0; k < 2; ++k) spmv(queue, matrices[k], a, again[k + 1]);
    for (int k = 0; k < 3; ++k) differences += count(again[k] != first[k]);
    differences += sum.to_host() == total ? 0 : 1;
  }
  CHECK(differences == 0);
}

}  // namespace kiln::test
