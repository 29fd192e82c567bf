// One kernel of a row, with inputs of any length made from its samples. Tests and benchmarks share
// it.
#pragma once

#include <functional>
#include <kiln/dispatch.hpp>
#include <memory>
#include <string>

#include "harness/scattered.hpp"
#include "harness/verdict.hpp"

namespace kiln::harness {

struct TrialOptions {
  std::size_t offset = 0;  ///< Vectors start this many elements past an aligned address.
  bool in_place = false;   ///< The first output is the first input that it may be.
};

class Trial {
 public:
  Trial(const Kernel& kernel, std::size_t n, Device device, TrialOptions options = {});

  void run(Queue& queue) const { dispatch(queue, kernel_, arguments_); }

  /// Restores what a run overwrites, and poisons the outputs.
  void reset();

  /// What the row's reference says after one run.
  Verdict verify() const;

  /// The memory of a vector or result, and the bits of a scalar: for running a peer on the same
  /// data.
  void* data(std::size_t parameter) const;
  std::uint64_t scalar(std::size_t parameter) const;

  /// The bytes that one run must move.
  double traffic() const;

 private:
  /// A table that the row updates.
  struct Updated {
    std::function<void()> refill;
    std::function<Entries()> entries;
  };

  std::size_t length(std::size_t k) const { return length_of(kernel_, kernel_.parameters[k], n_); }
  void add_argument(std::size_t k);
  void add_offsets();
  void add_matrix(std::size_t k);
  void add_table(std::size_t k);
  void load(std::size_t k);
  bool has_clean_guards(std::size_t k) const;

  const Kernel& kernel_;
  const Samples& samples_;
  std::size_t n_;
  Device device_;
  TrialOptions options_;
  std::vector<DeviceVec<std::uint8_t>> memory_;  ///< By parameter, with guard bytes at both ends.
  std::vector<std::size_t> home_;                ///< Whose memory each parameter uses.
  std::vector<std::shared_ptr<void>> containers_;
  std::vector<void*> results_;
  std::map<std::size_t, Updated> updated_;
  std::vector<Argument> arguments_;
};

}  // namespace kiln::harness
