// Runs a row's reference over its samples.
#pragma once

#include <string>

#include "harness/samples.hpp"

namespace kiln::harness {

struct Verdict {
  std::string mistake;      ///< The first, if any.
  bool strays = false;      ///< A gather is out of range, so the wait must throw.
  bool is_blind = false;    ///< Some result is so ill-conditioned that any value would pass.
  bool is_endless = false;  ///< A loop is too long to walk.
  std::size_t count = 0;    ///< Of the elements that a select keeps, or of the segments; else n.

  // From `probe` alone.
  std::vector<bool> tells;  ///< For each element: whether all that came of it is telling.
  std::vector<bool> kept;   ///< Empty unless the row selects.
  bool ends_well = true;    ///< The scalar results are telling.
};

/// `found` has, for each parameter that is written, its memory on the host, or a table's `Entries`.
/// If it is empty, nothing is compared.
Verdict judge(const Kernel& kernel, const Samples& samples, std::size_t n,
              std::span<const void* const> found);

/// Says how good the samples are.
Verdict probe(const Kernel& kernel, const Samples& samples, std::size_t n);

}  // namespace kiln::harness
