#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {

/// Watches a solve, to give it up when another way promises to be quicker. At iterations that
/// double, it takes the gain since its last look to go on as it is.
struct Outlook {
  i64 budget = 0;     ///< The iterations that the other way is worth. With 0 nobody watches.
  i64 next_look = 0;  ///< The first look only takes note.
  i64 last_look = 0;
  f64 last_gap = 0;

  KILN_SHARED_FN bool is_due(i64 done) const { return budget > 0 && done >= next_look; }

  /// `ratio` is the least residual so far over the goal, both squared.
  KILN_FN bool is_poor(i64 done, f64 ratio) {
    const f64 gap = __builtin_log(ratio);
    // Krylov methods gain speed as they go, so early looks expect less.
    const f64 allowance = f64(budget) * (3 * done < budget ? 3 : done < budget ? 1.2 : 1);
    const bool is_slow =
        last_look > 0 && gap * f64(done - last_look) > allowance * (last_gap - gap);
    last_gap = gap;
    last_look = done;
    next_look = done + lesser(done, budget / 2 + 1);
    return is_slow || done > 4 * budget;
  }
};

}  // namespace kiln::skeleton
