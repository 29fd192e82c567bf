// When a thread gives up its team. The times are made up.
#include "runtime/crowding.hpp"

#include "tests/unit/support.hpp"

namespace kiln::test {

using namespace std::chrono_literals;
using detail::Crowding;

TEST_CASE("a stall sends a thread to work alone, for as long as it keeps losing its core") {
  Crowding crowding;
  CHECK_FALSE(crowding.judge(600us, 200us));
  REQUIRE(crowding.judge(4200us, 200us));
  const Crowding::Clock::time_point start{1h};
  crowding.start_pause(start, 100);
  CHECK(crowding.is_paused(start + 63ms, [] { return 100; }));
  CHECK(crowding.is_paused(start + 65ms, [] { return 110; }));
  CHECK(crowding.is_paused(start + 128ms, [] { return 110; }));
  CHECK_FALSE(crowding.is_paused(start + 130ms, [] { return 111; }));
  CHECK_FALSE(crowding.has_pause());
}

TEST_CASE("a team that has served well outlives a rare stall, but not a run of them") {
  Crowding crowding;
  for (int call = 0; call < 100'000; ++call) REQUIRE_FALSE(crowding.judge(20us, 200us));
  CHECK_FALSE(crowding.judge(8ms, 200us));
  CHECK_FALSE(crowding.judge(8ms, 200us));
  CHECK(crowding.judge(8ms, 200us));
}

TEST_CASE("a long call that gains in spite of stalls keeps its team") {
  Crowding crowding;
  for (int call = 0; call < 100; ++call) REQUIRE_FALSE(crowding.judge(30ms, 100ms));
}

}  // namespace kiln::test
