// Fails each call that kiln makes to the driver, one at a time.
#include <thread>

#include "jit/compiler.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/queue_state.hpp"
#include "tests/driver/child.hpp"
#include "tests/driver/stand_in_driver.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using detail::text_of;
constexpr Device gpu = Device::cuda();

Verdict expect(const std::string& message, const char* words) {
  if (message.find(words) != std::string::npos) return fine;
  std::cerr << "expected '" << words << "' in: " << message << '\n';
  return wrong;
}

/// Uses every part of the runtime, and lets nothing outlive it.
void workload() {
  Queue queue(gpu);
  auto a = on<float>(gpu, {3, 1, 2});
  DeviceScalar<float> total(gpu);
  const Graph graph = queue.capture([&] {
    exclusive_scan(queue, a, a);
    sort(queue, a);
    reduce_sum(queue, a, total);
  });
  graph.replay();
  Queue other(gpu);
  other.wait_for(queue);
  other.wait();
  (void)dot(a, a);
  (void)positive_indices(DeviceVec<float>(a)).to_host();
  for (const Format format : {Format::csr, Format::hll})
    (void)spmv(SparseMatrix<float>(CsrMatrix<float>{1, 3, {0, 1}, {2}, {5}}, {format}, gpu), a);
  HashMap<int, int> table(gpu);
  table.reserve(1000);
  table.insert({1}, {2});
  (void)table.find({1}, 0);
}

/// On a thread of its own, so that its default queue ends with it.
std::string run_workload() {
  std::string message;
  std::thread([&] { message = error_of(workload); }).join();
  return message;
}

Verdict fail_one_call(long number, bool persistent) {
  StandInControl& control = stand_in_control();
  control = {number, 0, persistent};
  const std::string message = run_workload();
  const char* failed = control.failed;
  control = {};
  if (failed == nullptr) return message[0] == '(' ? nothing_failed : wrong;
  const std::string_view call = failed;
  // A lone failed allocation is tried again, and a failure while cleaning up has nobody to tell.
  const bool in_cleanup = call.starts_with("cuCtx") || call.starts_with("cuEvent") ||
                          call == "cuStreamWaitEvent" || call == "cuStreamIsCapturing";
  const bool absorbed =
      message[0] == '(' && (in_cleanup || (call == "cuMemAllocFromPoolAsync" && !persistent));
  if (!absorbed && (expect(message, failed) == wrong || expect(message, "): ") == wrong))
    return wrong;
  const bool cannot_free = call.starts_with("cuCtx") && (absorbed || persistent);
  if (expect(run_workload(), "nothing was thrown") == wrong) return wrong;
  // The pool stays, and so does the byte that a drain keeps.
  const bool drained = message[0] == '(' || persistent;
  return cannot_free || stand_in_resources() <= (drained ? 2 : 1)
             ? fine
             : expect(text_of(failed, " leaks"), "nothing");
}

}  // namespace

TEST_CASE(
    "whichever driver call fails, the error names it, nothing leaks, and the next try works") {
  for (const bool persistent : {false, true}) {
    long number = 0;
    for (int verdict = fine; verdict != nothing_failed; ++number) {
      verdict = in_child([&] { return fail_one_call(number, persistent); });
      CAPTURE(number);
      REQUIRE(verdict != wrong);
    }
    CHECK(number > 300);
  }
}

TEST_CASE("a failed growth or conversion leaves vectors and tables whole") {
  for (long number = 0;; ++number) {
    const int verdict = in_child([&] {
      const auto kept = on<int>(gpu, {4, 5});
      HashMap<int, int> table(gpu);
      const auto slots = [&] {
        return *static_cast<void* const*>(detail::Access::raw(table).range.data);
      };
      const void* before = slots();
      stand_in_control() = {number, 0, true};
      const bool threw = error_of([&] { table.reserve(100'000); })[0] != '(';
      if (std::exchange(stand_in_control(), {}).failed == nullptr) return nothing_failed;
      return kept.to_host() == std::vector{4, 5} && (!threw || (slots() == before && table.empty()))
                 ? fine
                 : wrong;
    });
    REQUIRE(verdict != wrong);
    if (verdict == nothing_failed) break;
  }
}

TEST_CASE("no device means the CPU, unless the GPU was asked for") {
  constexpr int no_device = 100;
  CHECK(in_child([] {
          stand_in_control() = {0, no_device, true};
          return default_device() == Device::cpu()
                     ? expect(error_of([] { Queue{gpu}; }), "sees no GPU")
                     : wrong;
        }) == fine);
}

TEST_CASE("a broken driver is an error, never a quiet run on the CPU") {
  constexpr int driver_mismatch = 803;
  CHECK(in_child([] {
          stand_in_control() = {0, driver_mismatch, true};
          return expect(error_of(default_device), "reinstall the driver");
        }) == fine);
  CHECK(in_child([] {
          stand_in_control().missing_symbol = "cuLibraryLoadData";
          return expect(error_of(default_device),
                        "lacks cuLibraryLoadData; kiln needs an NVIDIA driver for CUDA 12");
        }) == fine);
}

TEST_CASE("a driver too old for the PTX says which one is needed") {
  constexpr int unsupported_ptx = 222;
  CHECK(in_child([] {
          DeviceVec<float> a(4, gpu);
          Queue queue(gpu);
          stand_in_control() = {
              .result = unsupported_ptx, .persistent = true, .failed = "cuLibraryLoadData"};
          return expect(error_of([&] { map_add(queue, a, a, a); }), "needs driver 580");
        }) == fine);
}

TEST_CASE("without NVRTC, rows run and other chains name the remedy") {
  CHECK(in_child([] {
          setenv("KILN_NVRTC", "/no/such/libnvrtc.so", 1);
          const DeviceVec<float> a(4, gpu);
          (void)(a + a).collect();
          return expect(error_of([&] { (void)(a - a).collect(); }),
                        "set KILN_NVRTC to its path. Add this row");
        }) == fine);
}

TEST_CASE("an NVRTC that is too new for the driver is passed over") {
  const TemporaryFolder home;
  for (const char* folder : {"lib64", "lib"}) std::filesystem::create_directory(home.path / folder);
  home.write("lib64/libnvrtc.so.13", "");
  const std::string matching = home.write("lib/libnvrtc.so.12", "");
  CHECK(in_child([&] {
          unsetenv("KILN_NVRTC");
          setenv("CUDA_HOME", home.path.c_str(), 1);
          return expect(detail::nvrtc_path(), matching.c_str());
        }) == fine);
}

TEST_CASE("a GPU without memory pools works through plain allocation") {
  CHECK(in_child([] {
          stand_in_control().has_pools = false;
          const Verdict verdict = expect(run_workload(), "nothing was thrown");
          release_memory(gpu);
          return stand_in_resources() == 0 ? verdict : wrong;
        }) == fine);
}

TEST_CASE("a drain waits, also under a driver whose frees do not") {
  for (const bool free_waits : {true, false}) {
    CHECK(in_child([&] {
            stand_in_control().free_waits = free_waits;
            for (int k = 0; k < 2; ++k) {
              stand_in_control().is_busy = true;
              detail::gpu_at(0).drain();
              if (stand_in_control().is_busy) return wrong;
            }
            return fine;
          }) == fine);
  }
}

TEST_CASE("after a device reset, calls throw and objects go quietly") {
  CHECK(in_child([] {
          Verdict verdict = fine;
          std::thread([&] {
            DeviceVec<float> a(4, gpu);
            const DeviceVec<std::int64_t> k(4, gpu);
            Queue queue(gpu);
            const Queue wrapped = Queue::wrap(queue.stream());
            const Graph graph = queue.capture([&] { inclusive_scan(queue, a, a); });
            (void)reduce_sum(gather(a, k));
            stand_in_reset();
            for (const std::string& message :
                 {error_of([&] { (void)reduce_sum(a); }), error_of([&] { graph.replay(); }),
                  error_of([&] { queue.wait(); }),
                  error_of([&] { (void)a.subview(4).to_host(); })}) {
              if (expect(message, "has been reset") == wrong) verdict = wrong;
            }
          }).join();
          return verdict;
        }) == fine);
}

TEST_CASE("eight threads race on first use, and objects outlive main") {
  CHECK(in_child([] {
          std::vector<std::jthread> threads(8);
          for (auto& thread : threads) thread = std::jthread(workload);
          threads.clear();
          if (stand_in_resources() != 1) return wrong;
          static struct Late {
            DeviceVec<float> a;
            ~Late() { _exit(map_add(a, a).size() == 4 ? fine : wrong); }
          } late;
          late.a = DeviceVec<float>(4, gpu);
          std::exit(wrong);
        }) == fine);
}

}  // namespace kiln::test
