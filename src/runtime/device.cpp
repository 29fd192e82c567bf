#include <array>
#include <kiln/device.hpp>

#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/per_device.hpp"
#include "runtime/queue_state.hpp"

namespace kiln {
namespace {

Device choose_default() {
  const std::string_view wanted = detail::environment("KILN_BACKEND");
  if (wanted == "cpu") return Device::cpu();
  if (!wanted.empty() && wanted != "cuda")
    detail::fail("KILN_BACKEND is '", wanted, "'; use cpu or cuda");
  std::string why_none;
  if (detail::count_gpus(why_none) > 0) return Device::cuda();
  if (!wanted.empty()) detail::fail("KILN_BACKEND is cuda, but ", why_none);
  return Device::cpu();
}

}  // namespace

Device default_device() {
  // Threads may race to choose, since a child of a fork would wait for ever at a static's guard.
  static constinit std::atomic<int> backend = -1;
  if (backend < 0) backend = static_cast<int>(choose_default().backend);
  return {static_cast<Backend>(backend.load()), 0};
}

int gpu_count() {
  std::string ignored;
  return detail::count_gpus(ignored);
}

std::string device_name(Device device) {
  const bool cpu = device.backend == Backend::cpu;
  return detail::text_of(
      device, " (", cpu ? detail::cpu_isa_name() : detail::gpu_at(device.ordinal).properties().name,
      ")");
}

int detail::arch_of(Device device) { return gpu_at(device.ordinal).properties().arch; }

void release_memory(Device device) {
  detail::QueueState& queue = detail::default_queue(device);
  queue.drop_scratch();
  detail::Capture::collect_ended();
  if (queue.gpu() != nullptr) detail::per_device<detail::StreamOrder>(device).trim();
}

const char* version() { return KILN_VERSION; }

const char* name_of(Type type) {
#define KILN_NAME(enumerator, name, T) name,
  constexpr std::array names { KILN_EACH_TYPE(KILN_NAME) };
#undef KILN_NAME
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace kiln
