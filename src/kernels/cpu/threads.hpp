// The library lends kernels its threads. So a table needs no OpenMP runtime of its own, and any
// compiler may build it.
#pragma once

#include "kernels/abi.hpp"

/// Calls `call(work, k)` for each k below `count`, each thread for one run of them.
extern "C" __attribute__((visibility("default"))) void kiln_parallel_for(
    int threads, kiln::abi::i64 count, void (*call)(const void*, kiln::abi::i64), const void* work);

/// Waits, without holding a core, until `*turn` is `own`. Gives false if this thread has spent most
/// of its time waiting for threads that had no core.
extern "C" __attribute__((visibility("default"))) bool kiln_await_turn(const kiln::abi::i64* turn,
                                                                       kiln::abi::i64 own);
