// Scratch for a call of several stages. The call runs twice: a dry run that queues nothing and
// learns how much it takes, and then the real one.
#pragma once

#include "kernels/scratch.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

/// Hands out consecutive pieces of scratch. A copy goes on from the same place, so a function that
/// takes one by value gives back what it took when it returns.
class Carving {
 public:
  explicit Carving(char* memory) : memory_(memory) {}

  /// The most that `f(carving)` takes at once.
  template <class F>
  static std::size_t measure(F f) {
    std::size_t peak = 0;
    Carving dry(nullptr);
    dry.peak_ = &peak;
    f(dry);
    return peak;
  }

  bool is_dry() const { return peak_ != nullptr; }

  /// Null only for no elements. In a dry run the memory does not exist.
  template <class T = char>
  T* take(std::size_t count) {
    alignas(T) static char nowhere[sizeof(T)];
    const std::size_t at = std::exchange(used_, used_ + blocks_for(count * sizeof(T), 256) * 256);
    if (is_dry()) *peak_ = std::max(*peak_, used_);
    return count == 0 ? nullptr : reinterpret_cast<T*>(is_dry() ? nowhere : memory_ + at);
  }

 private:
  char* memory_;
  std::size_t used_ = 0;
  std::size_t* peak_ = nullptr;
};

/// A queue with its scratch. In a dry run, it drops all work.
struct Workspace : Carving {
  QueueState& queue;

  bool on_gpu() const { return queue.gpu() != nullptr; }

  template <class Job>
  void launch(const Kernel& kernel, const Pass& pass, const Job& job) const {
    if (!is_dry()) detail::launch(queue, kernel, pass, job);
  }
  template <class Step>
  void step(std::size_t count, const Step& work) const {
    if (!is_dry()) run_step(queue, count, work);
  }
  template <class Work>
  void on_cpu(const Work& work) const {
    if (!is_dry()) queue.on_cpu(work);
  }
  /// Runs the kernel's CPU entry, with the threads that so many bytes deserve.
  template <class Job>
  void run_on_cpu(const Kernel& kernel, Job job, std::size_t bytes) const {
    on_cpu([job, bytes, entry = kernel.code.cpu[cpu_isa()]] {
      Job now = job;
      now.threads = threads_for(bytes);
      entry(&now, nullptr);
    });
  }

  /// Zero when a kernel starts; the kernels leave them zero. They are few, so the queue keeps them.
  template <class Counters>
  Counters* counters() const {
    return reinterpret_cast<Counters*>(queue.scratch(Area::counters, sizeof(Counters)).get());
  }

  /// What a GPU's `LookBack` needs, over so many tiles with totals of so many bytes.
  abi::Launch look_back(std::size_t tiles, int total_bytes) const {
    const Buffer& status =
        queue.status_scratch(skeleton::StatusLayout{abi::u32(tiles), total_bytes}.bytes());
    abi::Launch launch{};
    launch.status = static_cast<abi::u64*>(status.data());
    launch.status_words = static_cast<abi::i64>(status.bytes() / sizeof(abi::u64));
    return launch;
  }
};

template <class F>
void with_workspace(QueueState& queue, F f) {
  const std::size_t bytes = Carving::measure([&](Carving dry) { f(Workspace{dry, queue}); });
  const auto scratch = bytes > 0 ? queue.scratch(Area::work, bytes) : nullptr;
  f(Workspace{Carving(scratch.get()), queue});
}

}  // namespace kiln::detail
