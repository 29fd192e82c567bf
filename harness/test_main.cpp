// Runs doctest, counts skips, and exits with 77 if every case skipped.
#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

#include "harness/testing.hpp"

namespace kiln::harness {
namespace {

std::string skip_reason;
int passed = 0;
int failed = 0;
std::map<std::string, int> skips;

struct Counter : doctest::IReporter {
  explicit Counter(const doctest::ContextOptions& /*options*/) {}
  void test_case_start(const doctest::TestCaseData& /*data*/) override { skip_reason.clear(); }
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    ++(stats.failure_flags != 0 ? failed : skip_reason.empty() ? passed : skips[skip_reason]);
  }
  void report_query(const doctest::QueryData& /*data*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*data*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*signature*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*data*/) override {}
  void log_message(const doctest::MessageData& /*data*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*data*/) override {}
};

DOCTEST_REGISTER_LISTENER("counter", 1, Counter);

}  // namespace

void skip(const std::string& reason) { skip_reason = reason; }

bool need_gpu() {
  if (gpu_count() > 0) return true;
  const char* required = std::getenv("KILN_REQUIRE_GPU");
  if (required != nullptr && required == std::string("1"))
    FAIL_CHECK("a GPU is required, and there is none");
  skip("no GPU");
  return false;
}

}  // namespace kiln::harness

int main(int argc, char** argv) {
  using namespace kiln::harness;
  const int status = doctest::Context(argc, argv).run();
  int skipped = 0;
  for (const auto& [reason, count] : skips) {
    std::cout << "skipped " << count << ": " << reason << "\n";
    skipped += count;
  }
  // One write, which starts its own line: MPI ranks share their output, and MPICH buffers none.
  std::ostringstream summary;
  summary << '\n' << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  std::cout << std::flush << summary.str() << std::flush;
  return status == 0 && passed == 0 && skipped > 0 ? 77 : status;
}
