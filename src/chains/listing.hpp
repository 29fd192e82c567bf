// A chain that has no row, as a list of operands and steps. The GPU compiles it; the CPU interprets
// it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "chains/canonical.hpp"

namespace kiln::detail {

struct Listing {
  struct Step {
    Operation operation;
    Type type;
    std::array<int, 3> arguments{-1, -1, -1};  ///< Earlier steps.
    int parameter = -1;
  };

  Listing(const Canonical& chain, const Sink& into);

  abi::Shape shape() const;
  const Family& family() const { return *sink.family; }
  /// Of what the sink writes.
  Type type() const;

  Sink sink;
  std::vector<Step> steps;
  std::vector<int> roots;
  /// Every step is evaluated, both sides of a `where` included, and a gather out of range gives 0.
  /// This step says whether such a value was used; -1 if nothing is gathered.
  int out_of_range = -1;
  /// In the order in which they are packed. The sink's start at `sink_parameter`.
  std::vector<Parameter> parameters;
  std::size_t sink_parameter = 0;
};

/// The CUDA source of a kernel `kiln_chain`.
std::string cuda_source(const Listing& listing);

/// A section of a pattern table.
struct Section {
  std::string header;
  std::string keys;
};

/// The row that would compute it, after the definition of its fold if that is a user's.
std::vector<Section> table_sections(const Listing& listing);
std::string table_text(const Listing& listing);

}  // namespace kiln::detail
