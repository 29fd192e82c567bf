#pragma once

#include <span>

namespace kiln::detail {

struct SkeletonText {
  const char* name;
  const char* text;
};

/// Defined by generated code.
std::span<const SkeletonText> skeleton_texts();
/// Their SHA-256, which the generator has already computed.
const char* skeleton_digest();

}  // namespace kiln::detail
