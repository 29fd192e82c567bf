// What the kernel of a partition receives.
#pragma once

#include "families/partition/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct PartitionJob {
  const void* values;
  const u8* flags;
  void* selected;
  void* rejected;  ///< May be null.
  i64* count;      ///< Of the selected.
  i64 n;
  const i64* length;  ///< If set, a count on the device that shortens n.
  Launch look_back;   ///< GPU.
  i32 items;          ///< GPU: elements for each thread.
  i32 threads;        ///< CPU.
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
