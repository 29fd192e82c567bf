#pragma once

#include <cstddef>

struct StandInControl {
  long calls_until_failure = -1;
  int result = 0;           ///< What the failing call returns; 0 for whatever suits it.
  bool persistent = false;  ///< Once a function has failed, it keeps failing.
  const char* missing_symbol = nullptr;
  const char* failed = nullptr;  ///< Set to the function that was made to fail.
  bool has_pools = true;
  bool free_waits = true;  ///< Whether cuMemFree waits for the work of all streams.
  bool is_busy = false;    ///< A host function has been launched, and nothing has waited since.
};

StandInControl& stand_in_control();

/// As after cudaDeviceReset: pinned memory is gone, and any use of the context aborts.
void stand_in_reset();

/// Device allocations, streams, events and graphs not given back, and contexts that this thread
/// left pushed.
std::size_t stand_in_resources();
