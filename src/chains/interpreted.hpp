#pragma once

#include <vector>

#include "chains/listing.hpp"
#include "chains/program.hpp"

namespace kiln::detail {

/// A listing as a program, with all that the program points at.
class Interpreted {
 public:
  explicit Interpreted(const Listing& listing);
  Interpreted(const Interpreted&) = delete;
  Interpreted& operator=(const Interpreted&) = delete;
  ~Interpreted() = default;

  const abi::Feed* feed() const { return &program_; }
  CpuEntry* sink() const { return sink_; }

 private:
  void assign_buffers();

  std::vector<Instruction> code_;
  std::vector<int> roots_;
  Program program_{};
  CpuEntry* sink_;
};

}  // namespace kiln::detail
