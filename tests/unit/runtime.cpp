// Vectors, views, queues, graphs and dispatch.
#include "runtime/queue_state.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

using Floats = std::vector<float>;

DEVICE_TEST("a vector goes to the device and back, and copies are deep") {
  auto a = on<float>(device, {1, 2, 3});
  const DeviceVec<float> copy = a;
  a.fill(7);
  const DeviceVec<float> moved = std::move(a);
  CHECK(copy.to_host() == Floats{1, 2, 3});
  CHECK(moved.to_host() == Floats{7, 7, 7});
  CHECK(moved.device() == device);
  CHECK(DeviceVec<double>(2, device).to_host() == std::vector<double>{0, 0});
  CHECK(DeviceVec<std::int64_t>(2, -5, device).to_host() == std::vector<std::int64_t>{-5, -5});
  CHECK(on<bool>(device, {true, false}).to_host() == std::vector{true, false});
  CHECK(DeviceVec<float>(copy, Device::cpu()).data()[2] == 3);
}

DEVICE_TEST("a subview reaches only its own elements") {
  DeviceVec<float> a(5, 1.0F, device);
  a.subview(1, 3).subview(1).fill(9);
  CHECK(a.to_host() == Floats{1, 1, 9, 9, 1});
  CHECK(a.subview(5).empty());
  CHECK_ERROR("does not fit", a.subview(4, 2));
  CHECK_ERROR("does not fit", a.subview(6));
  CHECK_ERROR("does not fit", a.subview(1, ~std::size_t{0}));
  CHECK_ERROR("overlap", a.subview(0, 3).copy_from(a.subview(1, 3)));
}

DEVICE_TEST("bad arguments are refused before anything is written") {
  Queue queue(device);
  DeviceVec<float> a(8, 1.0F, device);
  DeviceVec<float> shorter(7, 2.0F, device);
  const DeviceVec<std::int64_t> indices(8, device);
  CHECK_ERROR("'b' has 7 elements but 'a' has 8", map_add(a, shorter));
  CHECK_ERROR("'out' has 7 elements", map_add(queue, a, a, shorter));
  CHECK_ERROR("'out' overlaps 'a'", map_add_scalar(queue, a.subview(0, 7), 1.0F, a.subview(1, 7)));
  CHECK_ERROR("'out' overlaps 'a'", exclusive_scan(queue, a.subview(1, 7), a.subview(0, 7)));
  CHECK_ERROR("'out' overlaps 'x'", gather(queue, a, indices, a));
  CHECK_ERROR("no memory", reduce_sum(View<const float>(nullptr, 4, device)));
  CHECK(a.to_host() == Floats(8, 1));
  CHECK(shorter.to_host() == Floats(7, 2));
}

GPU_TEST("data on different devices is refused") {
  const DeviceVec<float> here(4, device);
  DeviceVec<float> there(4, Device::cpu());
  Queue queue(device);
  CHECK_ERROR("'b' is on cpu", map_add(here, there));
  CHECK_ERROR("the queue is on cuda:0", map_add(queue, there, there, there));
  CHECK_ERROR("one device", here + there);
  CHECK_ERROR("does not exist", Queue(Device::cuda(gpu_count())));
}

DEVICE_TEST("an impossible allocation throws, and leaves the rest whole") {
  const auto kept = on<float>(device, {1, 2});
  CHECK_ERROR("out of memory", DeviceVec<float>::uninitialized(std::size_t{1} << 46, device));
  CHECK_ERROR("check the size", DeviceVec<double>::uninitialized(~std::size_t{0}, device));
  CHECK(reduce_sum(kept) == 3);
}

DEVICE_TEST("any kernel can be found by name and forced") {
  Queue queue(device);
  const auto a = on<float>(device, {1, 2});
  DeviceVec<float> out(2, device);
  dispatch(queue, KernelId::map_mul_scalar_f32, {a, 3.0F, out});
  dispatch(queue, find_kernel("kiln::map_add_f32"), {a, out, out});
  queue.wait();
  CHECK(out.to_host() == Floats{4, 8});
  CHECK(&find_kernel("dot_f64") == &kernel(KernelId::dot_f64));
  CHECK_ERROR("no kernel named 'dot_f16'", find_kernel("dot_f16"));
  CHECK_ERROR("takes 3 arguments", dispatch(queue, KernelId::map_add_f32, {a, out}));
  CHECK_ERROR("'s' must be f32, not f64",
              dispatch(queue, KernelId::map_mul_scalar_f32, {a, 3.0, out}));
  CHECK_ERROR("writable", dispatch(queue, KernelId::map_add_f32, {a, a, a}));
  CHECK_ERROR("kiln::sort", dispatch(queue, KernelId::radix_sort_u32_keys, {}));
}

TEST_CASE("a table of another version is refused") {
  Registry other = registry();
  ++other.abi_version;
  CHECK_ERROR("another version", other.at(0));
}

DEVICE_TEST("a scalar on the device is read when the kernel runs") {
  Queue queue(device);
  auto a = on<float>(device, {1, 2, 3});
  DeviceScalar<float> total(device);
  reduce_sum(queue, a, total);
  map_mul_scalar(queue, a, total, a);
  map_mul_scalar_reduce(queue, a, total, total);
  queue.wait();
  CHECK(a.to_host() == Floats{6, 12, 18});
  CHECK(total.to_host() == 216);
}

DEVICE_TEST("a graph runs nothing until it is replayed, and survives the growth of scratch") {
  Queue queue(device);
  DeviceVec<std::int32_t> a(100'000, 1, device);
  DeviceVec<std::int32_t> sums(a.size(), device);
  DeviceScalar<std::int32_t> total(device);
  const Graph graph = queue.capture([&] {
    map_add_scalar(queue, a, 1, a);
    inclusive_scan(queue, a, sums);
    sort(queue, sums, Order::descending);
    reduce_max(queue, sums.subview(0, 1), total);
  });
  CHECK(reduce_max(a) == 1);
  for (int round = 1; round <= 3; ++round) {
    DeviceVec<std::int32_t> larger(a.size() << round, 1, device);
    exclusive_scan(queue, larger, larger);
    sort(queue, larger);
    graph.replay();
    queue.wait();
    CHECK(total.to_host() == (round + 1) * 100'000);
  }
}

DEVICE_TEST("a capture that throws leaves the queue usable") {
  Queue queue(device);
  DeviceVec<float> a(4, 1.0F, device);
  CHECK_ERROR("while it captures", queue.capture([&] {
    a.fill(queue, 5);
    queue.wait();
  }));
  CHECK_ERROR("do not nest", queue.capture([&] { (void)queue.capture([] {}); }));
  map_add(queue, a, a, a);
  queue.wait();
  CHECK(a.to_host() == Floats(4, 2));
}

DEVICE_TEST("one queue waits for another") {
  Queue first(device);
  Queue second(device);
  DeviceVec<std::int32_t> a(1 << 21, 0, device);
  DeviceScalar<std::int32_t> least(device);
  for (int k = 0; k < 20; ++k) map_add_scalar(first, a, 1, a);
  second.wait_for(first);
  reduce_min(second, a, least);
  second.wait();
  CHECK(least.to_host() == 20);
}

DEVICE_TEST("scratch stays within its bounds") {
  DeviceVec<float> a(1 << 22, 1.0F, device);
  DeviceScalar<float> total(device);
  DeviceScalar<std::int64_t> count(device);
  Queue queue(device);
  reduce_sum(queue, a.subview(0, 10), total);
  const std::size_t for_ten = queue.scratch_bytes();
  reduce_sum(queue, a, total);
  CHECK(queue.scratch_bytes() == for_ten);
  exclusive_scan(queue, a, a);
  select_greater(queue, a, 5.0F, a, count);
  CHECK(queue.scratch_bytes() < a.size() * sizeof(float) / 100);
  sort(queue, a);
  CHECK(queue.scratch_bytes() < a.size() * sizeof(float) * 11 / 10);
}

DEVICE_TEST("a call without a queue keeps no large scratch") {
  release_memory(device);
  DeviceVec<std::int64_t> keys(5'000'000, device);
  sort(keys);
  CHECK(detail::default_queue(device).scratch_bytes() < 1 << 20);
  sort(keys.subview(0, 1'000'000));
  CHECK(detail::default_queue(device).scratch_bytes() >= 8'000'000);
}

TEST_CASE("a moved-from queue says so") {
  Queue queue(Device::cpu());
  const Queue other = std::move(queue);
  CHECK_ERROR("moved from", queue.wait());  // NOLINT(bugprone-use-after-move)
}

}  // namespace kiln::test
