// A chain that has no row, as a list of steps. The GPU compiles it; the CPU interprets it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "chains/tree.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

extern const Family map_family, reduce_family, scan_family, select_family;

struct Listing {
  struct Step {
    Operation operation;
    Type type;
    std::array<int, 3> arguments{-1, -1, -1};  ///< Earlier steps.
    int parameter = -1;
    bool gathers = false;
  };

  /// Also collects the chain's operands, in the order of `parameters`.
  Listing(const Node& root, const Sink& sink, std::size_t length, Arguments& arguments);

  /// Equal for chains that one kernel can run.
  std::string key() const;
  Shape shape() const;
  const Family& family() const;
  Type type() const { return steps[value].type; }
  bool scans() const { return &family() == &scan_family; }

  Sink::Kind sink;
  Fold fold;
  std::vector<Step> steps;
  int value = -1;
  int keep = -1;
  std::size_t written_size = 0;  ///< Its number of nodes with every shared one written out.
  std::vector<Parameter> parameters;
};

/// The CUDA source of a kernel `kiln_chain`.
std::string cuda_source(const Listing& listing);

/// The row that would compute it, as TOML, and that row's name.
std::string table_row(const Listing& listing);
std::string row_name(const Listing& listing);

}  // namespace kiln::detail
