// What a graph knows of its memory, and where a fault comes out.
#include <future>
#include <optional>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Floats = std::vector<float>;
constexpr const char* stray = "gather: a gather met an index out of range";

struct Stray {
  explicit Stray(Device device) : x(3, device), k(on<std::int64_t>(device, {0, 7})), y(2, device) {}
  void on_queue(Queue& queue) { gather(queue, x, k, y); }

  DeviceVec<float> x;
  DeviceVec<std::int64_t> k;
  DeviceVec<float> y;
};

}  // namespace

DEVICE_TEST("assigning a vector of the same size keeps its graphs") {
  Queue queue(device);
  DeviceVec<float> r(3, 1.0F, device);
  const auto b = on<float>(device, {1, 2, 3});
  const Graph graph = queue.capture([&] { map_add(queue, r, r, r); });
  r = b;
  graph.replay();
  CHECK(r.to_host() == Floats{2, 4, 6});
  CHECK(b.to_host() == Floats{1, 2, 3});
  const DeviceVec<float> longer(4, 5.0F, device);
  r = longer;
  CHECK(r.to_host() == Floats(4, 5));
  CHECK_ERROR("destroyed", graph.replay());
}

DEVICE_TEST("a graph throws once any memory that it uses is gone, whatever the call") {
  Queue queue(device);
  DeviceVec<float> kept(2, device);
  const DeviceVec<std::int32_t> keys(2, device);
  DeviceVec<std::int64_t> order(2, device);
  HashMap<std::int32_t, float> table(device);
  SparseMatrix<float> matrix(CsrMatrix<float>{2, 2, {0, 1, 2}, {0, 1}, {5, 6}}, {}, device);
  table.reserve(10);
  const std::function<void(View<float>)> calls[] = {
      [&](View<float> v) { v.fill(queue, 1); },
      [&](View<float> v) { kept.copy_from(queue, v); },
      [&](View<float> v) { map_add(queue, kept, kept, v); },
      [&](View<float> v) { sort(queue, v); },
      [&](View<float> v) { argsort(queue, v, order); },
      [&](View<float> v) { spmv(queue, matrix, v, kept); },
      [&](View<float> v) { matrix.replace_values(queue, v); },
      [&](View<float> v) { table.find(queue, keys, 0, v); },
      [&](View<float> v) { table.insert_or_assign(queue, keys, v); },
  };
  for (const auto& call : calls) {
    std::optional<DeviceVec<float>> doomed(std::in_place, 8, device);
    const Graph graph = queue.capture([&] { call(doomed->subview(5, 2)); });
    const DeviceVec<float> moved = std::move(*doomed);
    doomed.reset();
    graph.replay();
    doomed.emplace(8, device);
    const Graph other = queue.capture([&] { call(doomed->subview(5, 2)); });
    doomed.reset();
    CHECK_ERROR("destroyed", other.replay());
  }
}

DEVICE_TEST("a call without a queue may not read what a capture writes") {
  Queue queue(device);
  const auto x = on<float>(device, {1, 2});
  DeviceVec<float> y(2, device);
  DeviceVec<float> z(2, device);
  DeviceScalar<float> rho(device);
  DeviceScalar<float> old_rho(device);
  const auto captured = [&](auto first, auto second) {
    return queue.capture([&] {
      first();
      second();
    });
  };
  const auto write = [&] {
    reduce_sum(queue, x, rho);
    y.subview(1).fill(queue, 3);
  };
  const std::function<void()> reads[] = {[&] { old_rho = rho; }, [&] { z.copy_from(y); },
                                         [&] { z = map_add(x, y); }, [&] { sort(y); }};
  for (const auto& read : reads) {
    CHECK_ERROR("use the queue form", captured(write, read));
    CHECK_ERROR("use the queue form", captured(read, write));
  }
  CHECK_ERROR("use the queue form", captured(write, [&] { (void)rho.to_host(); }));
  (void)captured([&] { (void)rho.to_host(); }, write);
  (void)captured(write, [&] { z = x; });
  (void)captured(write, [&] { z.subview(1).copy_from(y.subview(0, 1)); });

  captured(write, [&] { old_rho.copy_from(queue, rho); }).replay();
  CHECK(old_rho.to_host() == 3);
}

DEVICE_TEST("a fault comes out once, at the next wait of any kind, and names its row") {
  Stray work(device);
  HashMap<int, int> table(device);
  Queue queue(device);
  Queue later(device);
  DeviceVec<float> spare(1, device);
  // An idle queue has nothing to wait for. Work on it comes after the calls that name no queue.
  const auto work_later = [&] {
    map_add(later, spare, spare, spare);
    later.wait();
  };
  const std::function<void()> waits[] = {
      [&] { queue.wait(); },
      [&] { (void)work.y.to_host(); },
      [&] { (void)reduce_sum(work.y); },
      [&] { (void)table.size(); },
      [&] {
        later.wait_for(queue);
        later.wait();
      },
      [&] {
        work.x.fill(0);
        work_later();
      },
      [&] {
        queue = Queue(device);
        work_later();
      },
  };
  for (std::size_t kind = 0; kind < std::size(waits); ++kind) {
    CAPTURE(kind);
    work.on_queue(queue);
    CHECK_ERROR(stray, waits[kind]());
    queue.wait();
    CHECK(work.y.to_host() == Floats{0, 0});
  }
  (void)gather(work.x, work.k);
  CHECK_ERROR(stray, work_later());
}

GPU_TEST("a fault comes out when its data leaves the device") {
  Stray work(device);
  Queue queue(device);
  work.on_queue(queue);
  CHECK_ERROR(stray, DeviceVec<float>(work.y, Device::cpu()));
  work.on_queue(queue);
  CHECK_ERROR(stray, Queue(Device::cpu()).wait_for(queue));
}

DEVICE_TEST("a fault does not trouble a queue that is not behind it") {
  Stray work(device);
  Queue queue(device);
  Queue other(device);
  work.on_queue(queue);
  other.wait();
  CHECK_ERROR(stray, queue.wait());
}

DEVICE_TEST("a fault outlives its thread, and another thread cannot take it from its queue") {
  Stray work(device);
  std::async(std::launch::async, [&] { (void)gather(work.x, work.k); }).get();
  CHECK_ERROR(stray, work.y.to_host());
  Queue queue(device);
  work.on_queue(queue);
  CHECK_ERROR(stray, std::async(std::launch::async, [&] { return work.y.to_host(); }).get());
  CHECK_ERROR(stray, queue.wait());
  queue.wait();
}

DEVICE_TEST("a null or misaligned view is refused by every call") {
  const View<std::int32_t> null(nullptr, 5, device);
  DeviceVec<std::int32_t> good(5, device);
  HashMap<std::int32_t, std::int32_t> table(device);
  const View<std::int32_t> askew(
      reinterpret_cast<std::int32_t*>(reinterpret_cast<char*>(good.data()) + 1), 2, device);
  CHECK_ERROR("no memory", sort(null));
  CHECK_ERROR("no memory", sort_by_key(good.view(), null));
  CHECK_ERROR("no memory", argsort(null));
  CHECK_ERROR("no memory", null.fill(1));
  CHECK_ERROR("no memory", null.to_host());
  CHECK_ERROR("no memory", null.copy_from(good));
  CHECK_ERROR("no memory", good.copy_from(null));
  CHECK_ERROR("no memory", table.insert(null, good));
  CHECK_ERROR("no memory", table.insert(good, null));
  CHECK_ERROR("no memory", table.find(null, 0));
  CHECK_ERROR("no memory", table.erase(null));
  CHECK_ERROR("not aligned", askew.fill(1));
  CHECK_ERROR("not aligned", sort(askew));
  CHECK(table.empty());
}

TEST_CASE("a to_host too large for memory is a kiln::Error") {
  const float one = 1;
  CHECK_ERROR("on the host",
              View<const float>(&one, std::size_t{1} << 62, Device::cpu()).to_host());
#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)  // ASan's `new` aborts.
  CHECK_ERROR("on the host",
              View<const float>(&one, std::size_t{1} << 50, Device::cpu()).to_host());
#endif
}

}  // namespace kiln::test
