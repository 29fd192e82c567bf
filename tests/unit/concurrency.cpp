// Threads, streams, forks and counters that wrap.
#include <sys/wait.h>

#include <atomic>
#include <thread>

#include "runtime/queue_state.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

DEVICE_TEST("eight threads with their own queues") {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([&, t] {
      Queue queue(device);
      DeviceVec<std::int64_t> a(20'000, device);
      const Graph graph = queue.capture([&] {
        a.fill(queue, t);
        inclusive_scan(queue, a, a);
        sort(queue, a, Order::descending);
      });
      for (int round = 0; round < 5; ++round) {
        graph.replay();
        queue.wait();
        wrong +=
            a.subview(0, 1).to_host()[0] == 20'000L * t && (a % 7 - a % 7 + a).min() == t ? 0 : 1;
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

DEVICE_TEST("scan, select and sort run on two queues at once") {
  const std::size_t n = device == Device::cpu() ? 50'000 : 5'000'000;
  Queue queues[] = {Queue(device), Queue(device)};
  DeviceVec<std::int32_t> data[] = {DeviceVec<std::int32_t>(n, 1, device),
                                    DeviceVec<std::int32_t>(n, 2, device)};
  DeviceScalar<std::int64_t> counts[] = {DeviceScalar<std::int64_t>(device),
                                         DeviceScalar<std::int64_t>(device)};
  std::vector<Graph> graphs;
  graphs.reserve(2);
  for (int k = 0; k < 2; ++k) {
    graphs.push_back(queues[k].capture([&] {
      data[k].fill(queues[k], k + 1);
      inclusive_scan(queues[k], data[k], data[k]);
      sort(queues[k], data[k], Order::descending);
      select_greater(queues[k], data[k], 100, data[k], counts[k]);
    }));
  }
  for (int round = 0; round < 6; ++round) graphs[round % 2].replay();
  for (std::size_t k = 0; k < 2; ++k) {
    CHECK(counts[k].to_host() == n - 100 / (k + 1));
    CHECK(data[k].to_host() ==
          tabulate<std::int32_t>(n, [&](std::size_t i) { return (n - i) * (k + 1); }));
  }
}

GPU_TEST(
    "memory freed while work is queued is not reused before that work, on any kind of stream") {
  detail::Gpu& gpu = detail::gpu_at(0);
  const Stream foreign = gpu.create_stream(false);
  for (const bool wraps : {false, true}) {
    Queue queue = wraps ? Queue::wrap(foreign) : Queue(device);
    DeviceScalar<std::int32_t> least(device);
    for (int round = 0; round < 5; ++round) {
      {
        DeviceVec<std::int32_t> a(1 << 24, 1, device);
        for (int k = 0; k < 30; ++k) map_add_scalar(queue, a, 1, a);
        reduce_min(queue, a, least);
      }
      const DeviceVec<std::int32_t> reuser(1 << 24, -99, device);
      CHECK(least.to_host() == 31);
      CHECK(reduce_max(reuser) == -99);
    }
  }
  gpu.destroy_stream(foreign);
}

GPU_TEST("the call counter of a scan wraps without reviving old status words") {
  Queue queue(device);
  DeviceVec<std::int32_t> a(3'000'000, 1, device);
  DeviceVec<std::int32_t> out(a.size(), device);
  inclusive_scan(queue, a, out);
  const detail::Buffer& status = detail::Access::state(queue).status_scratch(0);
  const View<std::uint64_t> counter(static_cast<std::uint64_t*>(status.data()), 1, device);
  // Jump to shortly before the stamp of that first call comes round, then get there with small
  // calls, of more than one tile.
  const std::uint64_t small_calls = status.bytes() / 4;
  counter.fill(((std::uint64_t{1} << 32) - small_calls) << 32);
  for (std::uint64_t k = 0; k < small_calls; ++k)
    inclusive_scan(queue, a.subview(0, 9000), out.subview(0, 9000));
  CHECK(counter.to_host()[0] == 0);
  for (const std::uint64_t word :
       View<std::uint64_t>(counter.data() + 2, status.bytes() / 8 - 2, device).to_host())
    REQUIRE((word >> 32) != 1);
  a.fill(2);
  inclusive_scan(queue, a, out);
  CHECK(out.to_host() ==
        tabulate<std::int32_t>(a.size(), [](std::size_t i) { return 2 * (i + 1); }));
}

DEVICE_TEST("after a fork the CPU works, and a GPU says why it cannot") {
  const DeviceVec<std::int32_t> a(1 << 20, 1, device);
  REQUIRE(reduce_sum(a) == 1 << 20);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool explains = device == Device::cpu() || error_of([&] {
                                                       (void)reduce_sum(a);
                                                     }).find("after fork") != std::string::npos;
    _exit(explains && reduce_sum(DeviceVec<std::int32_t>(1 << 20, 2, Device::cpu())) == 1 << 21
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("a fork inherits no lock that another thread holds") {
  const DeviceVec<float> a(16, 1, Device::cpu());
  const auto work = [&] { return (a * a - a / a).sum() == 0; };
  REQUIRE(work());
  std::atomic<bool> is_over = false;
  static detail::Mutex mutex;
  std::thread other([&] {
    while (!is_over) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      const std::lock_guard lock(mutex);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
  for (int k = 0; k < 5; ++k) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      const std::lock_guard lock(mutex);
      _exit(work() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  is_over = true;
  other.join();
}

}  // namespace kiln::test
