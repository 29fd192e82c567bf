// All the scalars of a solve. They live on the device, where rows and steps read and write them.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {

/// Why a method has stopped. templates/internal.toml has the same numbers.
enum Halt : i32 { running, pass_over, breakdown, indefinite, not_finite };

/// The results of the row `squares`.
struct Squares {
  f64 parts[3];
};

struct Progress {
  i64 done;  ///< Iterations of the whole solve.
  i64 most;
  i64 recorded;  ///< The last iteration that has its entry in the history.
  f64 goal;      ///< For `rr`.
  i32 halt;
  bool goes;

  // Neighbours that are added up over processes travel together.
  f64 rho;  ///< The residual times its preconditioned self, or times BiCGSTAB's shadow.
  f64 rr;   ///< The method's own residual, squared.
  f64 first_dots[2];
  f64 second_dots[2];
  f64 last_rho;
  f64 alpha;
  f64 omega;

  // What the host judges a pass by.
  Squares b, x, r;
  f64 bad_divisors;
};

struct SetProgress {
  static constexpr const char* name = "step_SetProgress";
  Progress* to;
  Progress value;

  KILN_FN void operator()(i64 /*i*/) const { *to = value; }
};

/// Entry k is `Progress::rr` after iteration k. There are none if it is not wanted.
struct History {
  f64* entries;
  i64 size;

  KILN_FN void put(i64 done, f64 rr) const {
    if (done < size) entries[done] = rr;
  }
};

struct RecordHistory {
  static constexpr const char* name = "step_RecordHistory";
  Progress* progress;
  History history;

  KILN_FN void operator()(i64 /*i*/) const {
    if (progress->done > progress->recorded) history.put(progress->done, progress->rr);
    progress->recorded = progress->done;
  }
};

}  // namespace kiln::skeleton
