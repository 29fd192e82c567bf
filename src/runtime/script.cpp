#include "runtime/script.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

#if KILN_WITH_CUDA
extern "C" const unsigned char kiln_loop_image[];
#else
constexpr const unsigned char* kiln_loop_image = nullptr;
#endif

namespace kiln::detail {
namespace {

using Recorded = std::shared_ptr<Recording>;

/// See loop.cu.
void launch_test(Gpu& gpu, Stream stream, Script::Loop loop, std::uint64_t condition, bool starts) {
  static const Kernel kernel{
      .name = "test_loop", .parameters = {}, .code = {.image = kiln_loop_image}};
  GpuFunction function = gpu_function(gpu, kernel, {{1, 1}});
  function.overlaps = false;
  void* rounds = loop.rounds->data();
  void* parameters[] = {&condition, &loop.flag, &rounds, &loop.most, &starts};
  gpu.launch(function, {1, 1}, stream, parameters);
}

}  // namespace

void Script::add(Recorded recorded) { parts_.emplace_back(std::move(recorded)); }
void Script::add(std::function<void()> on_cpu) { parts_.emplace_back(std::move(on_cpu)); }
void Script::add(Loop loop) { parts_.emplace_back(std::move(loop)); }
void Script::add(const Script& other) {
  parts_.insert(parts_.end(), other.parts_.begin(), other.parts_.end());
}

bool Script::has_loop() const {
  return std::ranges::any_of(parts_,
                             [](const Part& part) { return std::holds_alternative<Loop>(part); });
}

void Script::seal() {
  if (gpu_ == nullptr) return;
  if (!has_loop()) {
    whole_ = std::get<Recorded>(parts_.front());
  } else if (gpu_->can_loop()) {
    const OwnedStream recorder(gpu_->create_stream(false), {gpu_});
    gpu_->begin_capture(recorder.get());
    add_to(recorder.get());
    whole_ = std::make_shared<Recording>(*gpu_, recorder.get());
  }
  if (whole_) whole_->prepare();
}

void Script::run(Stream stream) const {
  if (whole_) return whole_->launch(stream);
  for (const Part& part : parts_) {
    if (const auto* recorded = std::get_if<Recorded>(&part)) (*recorded)->launch(stream);
    else if (const auto* loop = std::get_if<Loop>(&part)) run_on_host(*loop, stream);
    else std::get<std::function<void()>>(part)();
  }
}

void Script::run_on_host(const Loop& loop, Stream stream) const {
  const auto holds = [&] {
    if (gpu_ == nullptr) return *loop.flag != 0;
    std::uint8_t flag = 0;
    gpu_->download(stream, &flag, loop.flag, sizeof flag);
    gpu_->synchronize(stream);
    return flag != 0;
  };
  for (std::int64_t round = 0; round < loop.most && holds(); ++round) loop.body->run(stream);
}

void Script::add_to(Stream capturing) const {
  if (has_loop() && !gpu_->can_loop())
    fail("under a driver older than CUDA 12.4, only Queue::capture can record a graph that loops");
  for (const Part& part : parts_) {
    if (const auto* loop = std::get_if<Loop>(&part)) add_loop(*loop, capturing);
    else std::get<Recorded>(part)->add_to(capturing);
  }
}

void Script::add_loop(const Loop& loop, Stream capturing) const {
  const std::uint64_t condition = gpu_->create_condition(capturing);
  launch_test(*gpu_, capturing, loop, condition, true);
  const OwnedStream body(gpu_->create_stream(false), {gpu_});
  gpu_->begin_loop(capturing, condition, body.get());
  loop.body->add_to(body.get());
  launch_test(*gpu_, body.get(), loop, condition, false);
  gpu_->end_capture(body.get());  // The loop owns that graph.
}

}  // namespace kiln::detail
