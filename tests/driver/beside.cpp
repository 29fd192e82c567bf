// kiln beside a caller's stream capture. These run on a GPU, and again on the stand-in driver,
// which knows what ends a capture but runs no kernel.
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <thread>

#include "runtime/capture.hpp"
#include "runtime/gpu.hpp"
#include "tests/driver/child.hpp"
#include "tests/driver/lesser_gpu.hpp"
#include "tests/unit/caller.hpp"

namespace kiln::test {
namespace {

using Vec = DeviceVec<float>;
using Floats = std::vector<float>;
using caller::make_stream;
constexpr CUstream_flags both_kinds[] = {CU_STREAM_NON_BLOCKING, CU_STREAM_DEFAULT};

bool kernels_run() { return device_name(Device::cuda()).find("stand-in") == std::string::npos; }
std::size_t large() { return kernels_run() ? 1 << 28 : 1 << 10; }

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("it does not hold that " + what);
}
void require_value(bool holds, const char* what) { require(holds || !kernels_run(), what); }
template <class F>
void require_error(const char* words, F f) {
  const std::string said = error_of(f);
  require(said.find(words) != std::string::npos, "'" + said + "' says '" + words + "'");
}

/// Runs `trial` in a new process: with memory pools and without, for each kind of stream.
template <class Trial>
void every_way(Trial trial) {
  for (const bool no_pools : {false, true}) {
    for (const CUstream_flags kind : both_kinds) {
      const int verdict = in_child([&] {
        lesser_gpu().has_pools = !no_pools;
        if (gpu_count() == 0) return no_gpu;
        const caller::Context context;
        trial(kind);
        return fine;
      });
      if (verdict == no_gpu && !harness::need_gpu()) return;
      CAPTURE(no_pools);
      CAPTURE(kind);
      CHECK(verdict == fine);
    }
  }
}

/// Runs `work` in another thread while this one captures in global mode, as PyTorch does.
template <class Work>
void beside_capture(CUstream_flags kind, Work work) {
  const auto stream = make_stream(kind);
  caller::capture(stream.get(), [&] { std::async(std::launch::async, work).get(); });
}

void use_everything() {
  Vec a = Vec::from_host({3, 1, 2});
  require(a.to_host() == Floats{3, 1, 2}, "a vector comes back");
  const Vec zeros(large());
  require_value(reduce_sum(zeros) == 0, "a long reduction is right");
  Queue queue;
  queue.capture([&] { sort(queue, a); }).replay();
  Queue::wrap(nullptr).wait_for(queue);
  map_add(queue, a, a, a);
  queue.wait();
  require_value(gather(a, DeviceVec<std::int64_t>(1, 2)).to_host() == Floats{6},
                "work is in order");
  HashMap<int, int> table;
  table.insert({1}, {2});
  require_value(table.size() == 1, "a table has its entry");
  release_memory();
}

}  // namespace

TEST_CASE("no call ends another thread's capture, from first use to the end of the thread") {
  every_way([](CUstream_flags kind) {
    beside_capture(kind, use_everything);
    beside_capture(kind, use_everything);
  });
}

TEST_CASE("no call ends the capture of its own thread") {
  every_way([](CUstream_flags kind) {
    std::optional<Vec> older(std::in_place, 1000, 1.0F);
    const auto stream = make_stream(kind);
    caller::capture(stream.get(), [&] {
      older.reset();
      use_everything();
    });
  });
}

TEST_CASE("an operator wraps a capturing stream, call after call, with no run beforehand") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    Vec a(100'000, 1.0F);
    DeviceScalar<float> total;
    const auto graph = caller::capture(stream.get(), [&] {
      for (int call = 0; call < 3; ++call) {
        Queue queue = Queue::wrap(stream.get());
        Vec temporary(a.size());
        map_add(queue, a, a, temporary);
        sort(queue, temporary);
        a.copy_from(queue, temporary);
        reduce_max(queue, a, total);
        require_error("while it captures", [&] { queue.wait(); });
      }
    });
    for (int k = 0; k < 2; ++k) caller::launch(graph, stream.get());
    caller::synchronize(stream.get());
    require_value(total.to_host() == 64, "the graph doubles three times");
  });
}

TEST_CASE("a caller's graph keeps the memory that it uses, and only until it is destroyed") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    std::optional<Vec> a(std::in_place, 1 << 22, 1.0F);
    const float* address = a->data();
    DeviceScalar<float> sum;
    caller::OwnedGraph graph;
    {
      Queue queue = Queue::wrap(stream.get());
      reduce_sum(queue, *a, sum);
      graph = caller::capture(stream.get(), [&] { reduce_sum(queue, a->subview(4), sum); });
    }
    a.reset();
    release_memory();
    std::vector<Vec> others(256, Vec(64, 7.0F));
    require(Vec(1 << 22, 5.0F).data() != address, "the vector's memory is kept");
    caller::launch(graph, stream.get());
    caller::synchronize(stream.get());
    require_value(sum.to_host() == (1 << 22) - 4, "the graph reads the old vector");
    for (const Vec& other : others)
      require_value(other.to_host() == Floats(64, 7), "its scratch is no other vector");

    graph.reset();
    // The driver tells kiln from a thread of its own.
    for (int tries = 0; detail::Capture::count_of_callers() > 0; ++tries) {
      require(tries < 2000, "the memory goes with the graph");
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      release_memory();
    }
  });
}

TEST_CASE("a caller's graph says when its hash table has grown") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    Queue queue = Queue::wrap(stream.get());
    HashMap<int, int> table;
    const DeviceVec<int> ones(4, 1);
    table.reserve(100);
    const caller::OwnedGraph graph = caller::capture(
        stream.get(), [&] { table.insert_or_combine(queue, ones, ones, Combine::sum); });
    caller::launch(graph, stream.get());
    require_value(table.find({1}, 0).to_host()[0] == 4, "the graph updates the table");
    table.reserve(100'000);
    queue.wait();
    caller::launch(graph, stream.get());
    if (kernels_run()) require_error("capture again", [&] { queue.wait(); });
  });
}

TEST_CASE("a queue's own stream may be captured too") {
  every_way([](CUstream_flags) {
    Vec a(100'000, 1.0F);
    caller::OwnedGraph graph;
    {
      Queue queue;
      graph = caller::capture(queue.stream(), [&] { inclusive_scan(queue, a, a); });
    }
    const Vec others(100'000, 7.0F);
    caller::launch(graph, nullptr);
    require_value(reduce_max(a) == 100'000 && reduce_min(others) == 7, "the graph scans");
  });
}

TEST_CASE("work from before a capture still guards its memory, and is still waited for") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    Queue queue = Queue::wrap(stream.get());
    std::optional<Vec> a(std::in_place, large());
    DeviceScalar<float> least;
    reduce_min(queue, *a, least);
    for (int k = 0; k < 50; ++k) map_add_scalar(queue, *a, 1.0F, *a);
    reduce_min(queue, *a, least);
    Vec b;
    caller::capture(stream.get(), [&] {
      a.reset();
      b = Vec(large());
      require_value(least.to_host() == 50, "to_host waits for it");
    });
    queue.wait();
    require_value(reduce_max(b) == 0, "the old work leaves the new vector alone");
  });
}

TEST_CASE("one thread captures its wrapped stream again and again while another uses kiln") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    Queue queue = Queue::wrap(stream.get());
    Vec a(1000);
    std::atomic<bool> done = false;
    auto other = std::async(std::launch::async, [&] {
      const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { done = true; });
      for (int k = 0; k < 3000; ++k) {
        (void)Vec::uninitialized(100);
        if (k % 10 == 0) require(Vec(3).to_host() == Floats(3), "a new vector holds zeros");
      }
    });
    while (!done) caller::capture(stream.get(), [&] { map_add(queue, a, a, a); });
    other.get();
  });
}

TEST_CASE("a call without a queue may not read what the caller's capture writes") {
  every_way([](CUstream_flags kind) {
    const auto stream = make_stream(kind);
    Queue queue = Queue::wrap(stream.get());
    Vec x(4);
    Vec y(4);
    caller::capture(stream.get(), [&] {
      map_add(queue, x, x, x);
      require_error("use the queue form", [&] { y = x; });
    });
    y = x;
  });
}

}  // namespace kiln::test
