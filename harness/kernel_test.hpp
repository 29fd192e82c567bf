// The test that the generator instantiates for every kernel.
#pragma once

#include <kiln/kernel.hpp>

#include "harness/testing.hpp"

namespace kiln::harness {

void test_kernel(const char* table, const char* name, Backend backend);
void test_sort_kernel(const Kernel& kernel, Device device);
void test_top_k_kernel(const Kernel& kernel, Device device);
void test_segmented_sort_kernel(const Kernel& kernel, Device device);
void test_merge_kernel(const Kernel& kernel, Device device);
void test_partition_kernel(const Kernel& kernel, Device device);
void test_join_kernel(const Kernel& kernel, Device device);
void test_blocks_kernel(const Kernel& kernel, Device device);
void test_hash_kernel(const Kernel& kernel, int variant, Device device);

}  // namespace kiln::harness

// clang-format off
#define KILN_CPU_KERNEL_TEST(table, name) \
  TEST_CASE(table "::" name " [cpu]") { kiln::harness::test_kernel(table, name, kiln::Backend::cpu); }
#define KILN_CUDA_KERNEL_TEST(table, name) \
  TEST_CASE(table "::" name " [cuda]") { kiln::harness::test_kernel(table, name, kiln::Backend::cuda); }
// clang-format on
