// All that the runtime knows about a family of kernels: a record that the family's plan.cpp fills
// in, and that each of its kernels points at.
#pragma once

#include <kiln/kernel.hpp>
#include <optional>

#include "kernels/shape.hpp"
#include "runtime/gpu.hpp"

namespace kiln::detail {

class QueueState;
class Arguments;
class Words;
enum class Use : std::uint8_t;

/// What the `data` of a matrix or table argument points at.
struct Container {
  /// Appends what the kernel needs to read it. Throws if the kernel cannot.
  virtual void pack(const Kernel& kernel, Words& words) const = 0;
  /// Tells the queue of every buffer that `pack` names.
  virtual void note(QueueState& queue, Use use) const = 0;

  std::size_t rows = 0;
  std::size_t cols = 0;

 protected:
  ~Container() = default;
};

/// What the arguments say about a call. They may stop before the outputs.
struct Call {
  const Kernel* kernel = nullptr;
  const Arguments* arguments = nullptr;
  std::size_t n = 0;
  const Container* matrix = nullptr;
  std::optional<Device> device;
  bool aligned = true;
  bool in_place = false;
  bool may_wait = false;      ///< As a short form may, to grow a table.
  std::size_t most_keys = 0;  ///< For the one table that it updates, if they have been counted.
  int stage = 0;              ///< That of its first pass.
};

/// One launch, of the GPU function kiln_NAME + `suffix`.
struct Pass {
  Geometry geometry{0, 0};
  const char* suffix = "";
  /// If set, the blocks take the work in turn: the grid is cut to this many for each SM, or to as
  /// many as fit.
  int blocks_per_sm = 0;
};

/// Bytes of each of the queue's areas.
struct Scratch {
  std::size_t work = 0;
  std::size_t counters = 0;
  std::size_t status = 0;
};

struct GpuPlan {
  Pass passes[5];  ///< Those with no threads are left out.
  Scratch scratch{};
  int grain = 0;  ///< For `Launch::grain`.
};

struct CpuPlan {
  std::size_t scratch = 0;
  /// Bytes that it moves beside its vectors: they deserve threads too.
  std::size_t more_traffic = 0;
  int grain = 0;
};

/// How a chain ends in a family.
struct ChainSink {
  const char* section = nullptr;  ///< Where a table has such rows. Null if no chain does.
  Role writes = Role::output;
  bool starts = false;                      ///< It takes the initial values of its fold.
  CpuEntry* (FoldCode::*cpu)[3] = nullptr;  ///< If it folds: the fold's kernels for it.
};

struct Family {
  const char* name;
  /// One family may have several skeletons, and then has a record for each.
  const char* skeleton = name;
  /// If its kernels take no row: what runs them.
  const char* front_end = nullptr;

  GpuPlan (*gpu_plan)(const Code& code, const Call& call, const GpuProperties& gpu) = nullptr;
  CpuPlan (*cpu_plan)(const Code& code, const Call& call) = nullptr;
  /// The elements that a block, or a CPU thread, takes at once. Tests run around this length.
  std::size_t (*tile)(const Code& code, Backend backend) = nullptr;
  /// Whether `Queue::with_length` may shorten it.
  bool takes_length = false;

  /// The kernel that suits the call: this one if `exact`, else any of its siblings.
  const Kernel& (*variant)(const Kernel& kernel, const Call& call, bool exact) = nullptr;
  /// Null if each output has the call's length.
  std::size_t (*output_length)(const Call& call, const Parameter& output) = nullptr;
  /// Whether a last result, if there is one, says how much of this output it has written.
  bool (*is_counted)(const Parameter& output) = nullptr;
  /// Readies and appends the operands that only its skeleton reads.
  void (*pack_own)(QueueState& queue, const Call& call, Words& words) = nullptr;
  ChainSink chain{};

  bool counts() const { return is_counted != nullptr; }
};

/// The record NAME_family, for a kernel that is made at run time. Generated code defines it.
const Family& family_of(std::string_view skeleton);

inline std::size_t output_length(const Kernel& kernel, const Call& call, const Parameter& output) {
  const auto length = kernel.code.family->output_length;
  return length != nullptr ? length(call, output) : call.n;
}

/// The adjacent kernels of one row and type.
inline std::span<const Kernel> siblings_of(const Kernel& kernel) {
  return {&kernel - kernel.code.position, static_cast<std::size_t>(kernel.code.siblings)};
}

constexpr std::size_t blocks_for(std::size_t count, std::size_t per_block) {
  return (count + per_block - 1) / per_block;
}

}  // namespace kiln::detail
