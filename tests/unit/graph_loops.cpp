// Scalars inside vectors, graphs inside graphs, and graphs that loop.
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

/// Counts up, and says whether the count is still below a limit.
struct Counter {
  explicit Counter(Device device) : count(1, device), goes(true, device) {}
  void step(Queue& queue, float limit) {
    map_add_scalar(queue, count, 1.0F, count);
    (count < limit).collect_into(queue, goes.view());
  }
  float value() const { return count.at(0).to_host(); }

  DeviceVec<float> count;
  DeviceScalar<bool> goes;
};

void check_loops(Device device) {
  Queue queue(device);
  Counter inner(device);
  const Graph step = queue.capture([&] { inner.step(queue, 5); });
  step.replay_while(inner.goes, 0);
  CHECK(inner.value() == 0);
  step.replay_while(inner.goes, 2);
  CHECK(inner.value() == 2);
  for (int twice = 0; twice < 2; ++twice) step.replay_while(inner.goes, 100);
  CHECK(inner.value() == 5);

  Counter outer(device);
  DeviceVec<float> total(1, device);
  const Graph round = queue.capture([&] {
    inner.count.fill(queue, 1);
    inner.goes.fill(queue, true);
    step.replay_while(inner.goes, 100);
    map_add(queue, total, inner.count, total);
    outer.step(queue, 3);
  });
  round.replay();
  CHECK(total.at(0).to_host() == 5);
  round.replay_while(outer.goes, 100);
  CHECK(total.at(0).to_host() == 15);
  CHECK_ERROR("give 0 or more", round.replay_while(outer.goes, -1));
  CHECK_ERROR("must be a scalar on", round.replay_while({}, 1));
}

}  // namespace

DEVICE_TEST("an element of a vector stands wherever a device scalar does") {
  Queue queue(device);
  auto x = on<double>(device, {1, 2, 3});
  DeviceVec<double> h(4, -1.0, device);
  DeviceVec<std::int64_t> counts(2, device);
  dot(queue, x, x, h.at(1));
  map_mul_scalar(queue, x, std::as_const(h).at(1), x);
  (x / h.at(1)).reduce(queue, Fold::sum, h.at(2));
  select_greater(queue, x, h.at(1), x, counts.at(1));
  queue.with_length(counts.at(1), [&] { reduce_sum(queue, x, h.at(3)); });
  CHECK(h.to_host() == std::vector<double>{-1, 14, 6, 70});

  DeviceScalar<double> copy(device);
  copy.copy_from(queue, h.at(2));
  CHECK(copy.to_host() == 6);
  CHECK_ERROR("does not fit in 4", h.at(4));
  CHECK_ERROR("overlaps", dot(queue, x, x, x.at(0)));
}

DEVICE_TEST("a graph replays inside another capture, which outlives it") {
  Queue queue(device);
  DeviceVec<float> x(1000, device);
  auto y = std::make_optional<DeviceVec<float>>(1000, 1.0F, device);
  const Graph outer = [&] {
    const Graph inner = queue.capture([&] { map_add(queue, x, *y, x); });
    return queue.capture([&] {
      inner.replay();
      map_mul_scalar(queue, x, 10.0F, x);
      inner.replay();
    });
  }();
  CHECK(reduce_max(x) == 0);
  outer.replay();
  outer.replay();
  CHECK(reduce_min(x) == 121);
  y.reset();
  CHECK_ERROR("capture the graph again", outer.replay());
}

DEVICE_TEST("a graph loops until its flag or its count stops it, also inside another loop") {
  check_loops(device);
}

}  // namespace kiln::test
