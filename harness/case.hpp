// What the generator hands to the harness: a reference for each row.
#pragma once

#include <vector>

#include "harness/judge.hpp"

namespace kiln::harness {

struct Case {
  const char* kernel;  ///< The first of the siblings that share it.
  Reference reference;
};

bool add_cases(const Registry& registry, std::initializer_list<Case> cases);

/// The tables whose cases are linked into this program.
std::vector<const Registry*> tables();
/// Without the one whose rows only the library calls.
std::vector<const Registry*> users_tables();

/// Null for sort, top-k and hash kernels, which the standard library judges.
Reference reference_of(const Kernel& kernel);

/// A stateless random number: the same for the same argument.
inline std::uint64_t scramble(std::uint64_t x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 31) * 0x94d049bb133111eb;
  return x ^ x >> 29;
}

}  // namespace kiln::harness
