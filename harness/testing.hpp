// Test cases that run on both back ends, and skip visibly.
#pragma once

#include <doctest/doctest.h>

#include <kiln/device.hpp>
#include <string>

namespace kiln::harness {

/// Marks the running case as skipped. The caller then returns.
void skip(const std::string& reason);

/// Without a GPU it skips the running case, or fails it if KILN_REQUIRE_GPU is 1.
bool need_gpu();

}  // namespace kiln::harness

// clang-format off
#define KILN_GPU_TEST_IMPL(name, body)                                                       \
  static void body(kiln::Device device);                                                     \
  TEST_CASE(name " [cuda]") { if (kiln::harness::need_gpu()) body(kiln::Device::cuda()); }
#define KILN_DEVICE_TEST_IMPL(name, body)                                                    \
  KILN_GPU_TEST_IMPL(name, body)                                                             \
  TEST_CASE(name " [cpu]") { body(kiln::Device::cpu()); }                                    \
  static void body([[maybe_unused]] kiln::Device device)
#define KILN_ONLY_GPU_TEST_IMPL(name, body)                                                  \
  KILN_GPU_TEST_IMPL(name, body)                                                             \
  static void body([[maybe_unused]] kiln::Device device)
// clang-format on

/// The body that follows sees `device`.
#define DEVICE_TEST(name) KILN_DEVICE_TEST_IMPL(name, DOCTEST_ANONYMOUS(kiln_test_))
#define GPU_TEST(name) KILN_ONLY_GPU_TEST_IMPL(name, DOCTEST_ANONYMOUS(kiln_test_))
