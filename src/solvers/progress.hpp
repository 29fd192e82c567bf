// All the scalars of a solve. They live on the device, where rows and steps read and write them.
#pragma once

#include "solvers/outlook.hpp"

namespace kiln::skeleton {

/// Why a method has stopped. templates/internal.toml has the same numbers.
enum Halt : i32 { running, pass_over, breakdown, indefinite, not_finite, abandoned };

/// The results of the row `squares`.
struct Squares {
  f64 parts[3];
};

struct Progress {
  i64 done;  ///< Iterations of the whole solve.
  i64 most;
  i64 recorded;  ///< The last iteration that has its entry in the history.
  f64 goal;      ///< For `rr`.
  f64 least_rr;  ///< The least of this pass,
  i64 least_at;  ///< and the iteration that left it.
  i64 patience;  ///< The pass ends after so many iterations without a new least.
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
  f64 probe_dots[4];

  /// Halts if the iteration that has just left `rr` is the last of its pass.
  KILN_FN void end_if_over() {
    if (halt == running && rr < least_rr) least_rr = rr, least_at = done;
    if (halt == running && (rr <= goal || done >= most || done - least_at >= patience))
      halt = pass_over;
    goes = halt == running;
  }
};

/// Ends an iteration. Its method has done nothing that counts if it has halted.
struct EndIteration {
  static constexpr const char* name = "step_EndIteration";
  Progress* progress;
  bool counts;  ///< False if the method has counted it.

  KILN_FN void operator()(i64 /*i*/) const {
    progress->done += counts && progress->halt == running;
    progress->end_if_over();
  }
};

constexpr i64 endless_patience = ~u64(0) >> 1;

/// See symmetry.hpp. The probe's dots are u · y, y · y, u · z and z · z.
struct JudgeSymmetry {
  static constexpr const char* name = "step_JudgeSymmetry";
  /// For a random u, the two differ by about twice the square of the skew part's share of the
  /// matrix. This lets 0.2% pass, and so all that rounding leaves of a symmetric matrix.
  static constexpr f64 tolerance = 1e-5;
  /// CG does converge on some unsymmetric matrices, so it goes on while it gains.
  static constexpr i64 patience = 100;
  Progress* progress;

  KILN_FN void operator()(i64 /*i*/) const {
    const f64 square = progress->probe_dots[1];
    const f64 gap = progress->probe_dots[2] - square;
    if (greater(gap, -gap) > tolerance * square) progress->patience = patience;
  }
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
