// Giving up and taking Python's lock, safely for a daemon thread.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace kiln::python {

/// At exit, Python before 3.14 ends a thread that asks for the GIL by unwinding its stack, which
/// aborts in a C++ frame. Here such a thread sleeps until the process ends, as it does in 3.14.
template <class Work>
decltype(auto) or_sleep_at_exit(Work work) {
  try {
    return work();
  } catch (const ::abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Any Python code may give up the GIL, so every call of it goes through here.
template <class Callable, class... Arguments>
nanobind::object call_python(const Callable& callable, const Arguments&... arguments) {
  return or_sleep_at_exit([&] { return callable(arguments...); });
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    or_sleep_at_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = or_sleep_at_exit([] { return PyGILState_Ensure(); });
};

}  // namespace kiln::python
