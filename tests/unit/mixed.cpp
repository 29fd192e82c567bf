// Threads, queues, wrapped streams, captures, assignments and destruction, in a seeded random
// order. The host keeps a model of every vector.
#include <future>
#include <latch>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>

#include "runtime/fail.hpp"
#include "tests/unit/caller.hpp"

namespace kiln::test {
namespace {

using Vec = DeviceVec<std::int32_t>;
using Values = std::vector<std::int32_t>;
constexpr std::size_t vector_count = 4;

std::int32_t wrapping_sum(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
}

/// The model of one allocation.
struct Memory {
  Values values;
  bool freed = false;
};

/// A call of the queue form, and its effect on the model.
struct Step {
  enum Kind : std::uint8_t { add, scan, sort, copy, add_sum, count };
  Kind kind;
  std::shared_ptr<Memory> from, to;

  void apply() const {
    const Values& x = from->values;
    Values& y = to->values;
    if (kind == add) std::transform(x.begin(), x.end(), y.begin(), y.begin(), wrapping_sum);
    if (kind == scan) std::partial_sum(x.begin(), x.end(), y.begin(), wrapping_sum);
    if (kind == copy || kind == sort) y = x;
    if (kind == sort) std::sort(y.begin(), y.end());
    if (kind != add_sum) return;
    const std::int32_t sum = std::accumulate(x.begin(), x.end(), 0, wrapping_sum);
    for (std::int32_t& value : y) value = wrapping_sum(value, sum);
  }
};

/// Vectors that one thread has finished with, for any other to destroy.
struct Bin {
  std::mutex mutex;
  Vec vector;

  Vec exchange(Vec other) {
    const std::lock_guard lock(mutex);
    return std::exchange(vector, std::move(other));
  }
};

class Worker {
 public:
  Worker(Device device, unsigned seed, std::optional<CUstream_flags> wraps, Bin& bin)
      : device_(device), random_(seed), bin_(bin), sum_(device) {
    for (int k = 0; k < 2; ++k) queues_.emplace_back(device);
    if (wraps) {
      context_.emplace();
      stream_ = caller::make_stream(*wraps);
      queues_.push_back(Queue::wrap(stream_.get()));
    }
    for (std::size_t k = 0; k < vector_count; ++k) renew(k);
  }

  /// Returns what went wrong first.
  std::string run(int actions) {
    for (int k = 0; k < actions; ++k) {
      const std::size_t action = below(12);
      if (!act(action)) return detail::text_of("action ", k, ", of kind ", action);
    }
    for (std::size_t k = 0; k < vector_count; ++k) {
      if (!agrees(k)) return "a final value";
    }
    return "";
  }

 private:
  template <class Graph>
  struct Recorded {
    Graph graph;
    std::size_t queue;
    std::vector<Step> steps;
  };

  bool act(std::size_t action) {
    const std::size_t a = below(vector_count);
    const std::size_t b = below(vector_count);
    switch (action) {
      case 0: return agrees(a);
      case 1: renew(a); break;
      case 2:
        vectors_[a] = vectors_[b];
        memory_[a]->values = memory_[b]->values;
        break;
      case 3: add_in_short_form(a, b); break;
      case 4: turn_to(below(queues_.size())); break;
      case 5: capture(); break;
      case 6: return replay();
      case 7: capture_as_caller(); break;
      case 8: launch_as_caller(); break;
      default: enqueue(queues_[current_]).apply();
    }
    return true;
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool agrees(std::size_t k) const { return vectors_[k].to_host() == memory_[k]->values; }

  void replace(std::size_t k, Vec vector, Values values) {
    if (memory_[k]) memory_[k]->freed = true;
    memory_[k] = std::make_shared<Memory>(Memory{std::move(values)});
    vectors_[k] = std::move(vector);
  }

  void renew(std::size_t k) {
    Values values = tabulate<std::int32_t>(length_, [&](std::size_t) { return below(1000); });
    Vec vector = on(device_, values);
    replace(k, std::move(vector), std::move(values));
  }

  void add_in_short_form(std::size_t a, std::size_t b) {
    const auto sum = std::make_shared<Memory>(*memory_[a]);
    Step{Step::add, memory_[b], sum}.apply();
    replace(a, map_add(vectors_[a], vectors_[b]), sum->values);
  }

  /// Each way of putting one queue after another.
  void turn_to(std::size_t next) {
    Queue& last = queues_[std::exchange(current_, next)];
    const std::size_t way = below(3);
    if (way == 0) queues_[next].wait_for(last);
    if (way == 1) last.wait();
    if (way == 2) sum_.fill(0);
  }

  Step enqueue(Queue& queue, bool with_temporary = true) {
    const auto kind = static_cast<Step::Kind>(below(Step::count));
    const std::size_t from = below(vector_count);
    const std::size_t to = below(vector_count);
    Vec temporary;
    if (with_temporary) {
      temporary = Vec::uninitialized(length_, device_);
      temporary.copy_from(queue, vectors_[from]);
    }
    const Vec& x = with_temporary ? temporary : vectors_[from];
    Vec& y = vectors_[to];
    if (kind == Step::add) map_add(queue, x, y, y);
    if (kind == Step::scan) inclusive_scan(queue, x, y);
    if (kind == Step::copy || kind == Step::sort) y.copy_from(queue, x);
    if (kind == Step::sort) sort(queue, y);
    if (kind == Step::add_sum) {
      reduce_sum(queue, x, sum_);
      map_add_scalar(queue, y, sum_, y);
    }
    if (below(2) == 0) bin_.exchange(std::move(temporary));
    return {kind, memory_[from], memory_[to]};
  }

  void capture() {
    Queue& queue = queues_[current_];
    std::vector<Step> steps(1 + below(3));
    Graph graph = queue.capture([&] {
      for (Step& step : steps) step = enqueue(queue, false);
    });
    graph_.emplace(Recorded<Graph>{std::move(graph), current_, std::move(steps)});
  }

  bool replay() {
    if (!graph_) return true;
    turn_to(graph_->queue);
    const std::vector<Step>& steps = graph_->steps;
    if (std::any_of(steps.begin(), steps.end(),
                    [](const Step& step) { return step.from->freed || step.to->freed; }))
      return error_of([&] { graph_->graph.replay(); }).find("destroyed") != std::string::npos;
    graph_->graph.replay();
    for (const Step& step : steps) step.apply();
    return true;
  }

  void capture_as_caller() {
    if (!stream_) return;
    std::vector<Step> steps(1 + below(3));
    auto graph = caller::capture(stream_.get(), [&] {
      for (Step& step : steps) {
        Queue brief = Queue::wrap(stream_.get());
        step = enqueue(below(2) == 0 ? brief : queues_.back());
      }
      if (below(2) == 0) renew(below(vector_count));
    });
    callers_graph_ = {std::move(graph), queues_.size() - 1, std::move(steps)};
  }

  void launch_as_caller() {
    if (!callers_graph_.graph) return;
    turn_to(callers_graph_.queue);
    caller::launch(callers_graph_.graph, queues_[current_].stream());
    for (const Step& step : callers_graph_.steps) step.apply();
  }

  Device device_;
  std::mt19937 random_;
  Bin& bin_;
  std::size_t length_ = device_ == Device::cpu() ? 500 : 30'000;
  std::optional<caller::Context> context_;
  caller::OwnedStream stream_;
  std::vector<Queue> queues_;
  std::size_t current_ = 0;
  DeviceScalar<std::int32_t> sum_;
  std::array<Vec, vector_count> vectors_;
  std::array<std::shared_ptr<Memory>, vector_count> memory_;
  std::optional<Recorded<Graph>> graph_;
  Recorded<caller::OwnedGraph> callers_graph_{};
};

void mix(Device device, unsigned seed, int threads, std::optional<CUstream_flags> wraps) {
  Bin bin;
  std::latch ready(threads);
  std::vector<std::future<std::string>> mistakes(threads);
  for (int t = 0; t < threads; ++t) {
    mistakes[t] = std::async(std::launch::async, [&, t] {
      Worker worker(device, 100 * seed + t, t % 2 == 0 ? wraps : std::nullopt, bin);
      ready.arrive_and_wait();
      return worker.run(300);
    });
  }
  CAPTURE(seed);
  for (auto& mistake : mistakes) CHECK(mistake.get() == "");
}

}  // namespace

DEVICE_TEST("a random mix of threads, queues, graphs and assignments gives the model's values") {
  mix(device, 1, 1, std::nullopt);
  mix(device, 2, 4, std::nullopt);
}

GPU_TEST("a random mix with wrapped streams, and the caller's graphs, gives the model's values") {
  unsigned seed = 3;
  for (const CUstream_flags kind : {CU_STREAM_NON_BLOCKING, CU_STREAM_DEFAULT}) {
    for (const int threads : {1, 4}) mix(device, seed++, threads, kind);
  }
}

}  // namespace kiln::test
