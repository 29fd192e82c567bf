// What a graph holds: recorded work, and loops over other graphs' work. CUDA cannot copy a graph
// that has a loop in it, so loops stay apart until a script is to run.
#pragma once

#include <functional>
#include <kiln/memory.hpp>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/gpu.hpp"

namespace kiln::detail {

/// A graph of the driver's.
class Recording {
 public:
  /// Ends the capture of the stream.
  Recording(Gpu& gpu, Stream stream) : gpu_(gpu), graph_(gpu.end_capture(stream)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { gpu_.destroy_graph(graph_, runnable_); }

  void prepare() {
    if (runnable_ == nullptr) runnable_ = gpu_.instantiate(graph_);
  }
  void launch(Stream stream) {
    prepare();
    gpu_.launch_graph(runnable_, stream);
  }
  void add_to(Stream capturing) const { gpu_.add_graph(capturing, graph_); }

 private:
  Gpu& gpu_;
  void* graph_;
  void* runnable_ = nullptr;
};

class Script {
 public:
  struct Loop {
    std::shared_ptr<const Script> body;
    const std::uint8_t* flag;        ///< A bool of the caller's.
    std::int64_t most;               ///< Or `preset`.
    std::shared_ptr<Buffer> rounds;  ///< On a GPU: where the loop counts down.
  };

  /// The caller writes the most rounds to `Loop::rounds` before each run. One graph of the
  /// driver's, which takes long to build, then serves every limit.
  static constexpr std::int64_t preset = -1;

  explicit Script(Gpu* gpu) : gpu_(gpu) {}

  void add(std::shared_ptr<Recording> recorded);
  void add(std::function<void()> on_cpu);
  void add(Loop loop);
  void add(const Script& other);
  bool has_loop() const;

  /// Readies it to run, once its last part is added.
  void seal();
  void run(Stream stream) const;
  /// Adds it to the capture that the stream is in.
  void add_to(Stream capturing) const;

 private:
  using Part = std::variant<std::shared_ptr<Recording>, std::function<void()>, Loop>;

  void run_on_host(const Loop& loop, Stream stream) const;
  void add_loop(const Loop& loop, Stream capturing) const;

  Gpu* gpu_;
  std::vector<Part> parts_;
  std::shared_ptr<Recording> whole_;  ///< Null on the CPU, and where the host must run the loops.
};

}  // namespace kiln::detail
