// CG in one launch, in Chronopoulos and Gear's form. An iteration has two exchanges: the elements
// of the preconditioned residual that a block's rows name, and three sums. Every block adds those
// up in the same order, so all take the same decisions.
//
// At anything unusual it stops with `Progress::halt` still `running`, and the rows carry on.
#pragma once

#include "solvers/resident/share.cuh"

namespace kiln::skeleton {
namespace resident {

/// A block may post a round's sums while a slow one still reads those of the round before, so
/// rounds alternate between two sets of slots.
class GridSums {
 public:
  KILN_FN GridSums(u64* board, int rows) : board_(reinterpret_cast<f64*>(board)), rows_(rows) {}

  /// All threads call both.
  KILN_FN void put(int which, f64 term) const {
    if (warp_id() * 32 >= rows_) return;
    term = warp_sum(term);
    if (lane_id() == 0) shared().warps[which][warp_id()] = term;
  }
  KILN_FN const f64* add_up(int round) const {
    __syncthreads();
    if (warp_id() < sums) add_up_one(warp_id(), round);
    __syncthreads();
    return shared().totals;
  }

 private:
  struct Shared {
    f64 warps[sums][threads / 32];
    f64 totals[sums];
  };
  static KILN_FN Shared& shared() {
    __shared__ Shared all;
    return all;
  }

  KILN_FN void add_up_one(int which, int round) const {
    constexpr int batch = most_blocks / 32;
    const bool has_term = lane_id() * 32 < lesser(rows_, threads);
    const f64 own = warp_sum(has_term ? shared().warps[which][lane_id()] : 0, threads / 32);
    const u32 stamp = ~round >> 1 & 1;
    f64* slots = board_ + (round % 2 * sums + which) * most_blocks;
    if (lane_id() == 0) *static_cast<volatile f64*>(slots + blockIdx.x) = stamped(own, stamp);
    f64 posted[batch];
    receive(
        posted, stamp, [](int k) { return 32 * k + lane_id() < gridDim.x; },
        [&](int k) { return slots + 32 * k + lane_id(); });
    KILN_UNROLL
    for (f64& term : posted) term = stamped(term, 0);
    const f64 total = warp_sum(fold_pairwise<Add<f64>, batch>(posted));
    if (lane_id() == 0) shared().totals[which] = total;
  }

  f64* board_;
  int rows_;
};

/// A row's elements of the vectors. u is the preconditioned residual, w = A u and s = A p.
template <class T>
struct Elements {
  i32 row;
  T inverse, r, u, w, p, s, e;
};

}  // namespace resident

template <class T>
KILN_FN void resident_cg(const ResidentJob& job) {
  using namespace resident;
  const int first_seat = job.first_seats[blockIdx.x];
  const int rows = job.first_seats[blockIdx.x + 1] - first_seat;
  const Seat* block_seats = job.seats + first_seat;
  Seat seats[rows_per_thread] = {};
  Elements<T> own[rows_per_thread] = {};
  const auto each_row = [&](auto f) {
    KILN_UNROLL
    for (int k = 0; k < rows_per_thread; ++k) {
      if (k * threads + threadIdx.x >= rows) break;
      f(own[k], k);
    }
  };
  each_row([&](Elements<T>& v, int k) {
    seats[k] = block_seats[k * threads + threadIdx.x];
    with_row_at(job.matrix, seats[k].position, [&](const auto& row) { v.row = i32(row.number); });
    v.r = static_cast<const T*>(job.r)[v.row];
    v.inverse = static_cast<const T*>(job.inverse)[v.row];
  });
  const resident::Share<T> share(job, seats,
                                 block_seats[rows - 1].first_piece + block_seats[rows - 1].pieces);
  const GridSums grid(job.board, rows);
  const i64 before = job.progress->done;
  const i64 most = job.progress->most - before;
  const f64 goal = job.progress->goal;
  const int patience = int(lesser(job.progress->patience, i64(most_iterations) + 1));
  const bool reports = blockIdx.x == 0 && threadIdx.x == 0;

  f64 last_rho_inverse = 0;
  f64 last_curvature = 0;
  f64 least_rr = job.progress->least_rr;
  int least_round = 0;
  Outlook outlook = job.outlook;
  for (int round = 0;; ++round) {
    const u32 stamp = ~round & 1;
    f64 terms[sums] = {};
    each_row([&](Elements<T>& v, int k) {
      v.u = stamped(v.inverse * v.r, stamp);
      static_cast<volatile T*>(job.exchange)[first_seat + k * threads + threadIdx.x] = v.u;
      terms[0] += f64(v.r) * v.u;
      terms[1] += f64(v.r) * v.r;
    });
    grid.put(0, terms[0]);
    grid.put(1, terms[1]);
    if (share.fits()) share.multiply(static_cast<const T*>(job.exchange), stamp);
    each_row([&](Elements<T>& v, int k) {
      v.w = share.product(seats[k]);
      terms[2] += f64(v.w) * v.u;
    });
    grid.put(2, share.fits() ? terms[2] : __builtin_nan(""));

    const f64* totals = grid.add_up(round);
    const f64 rho = totals[0];
    const f64 rr = totals[1];
    const f64 beta = rho * last_rho_inverse;
    const f64 curvature = totals[2] - beta * beta * last_curvature;
    const f64 alpha = rho / curvature;
    if (reports && round > 0) job.history.put(before + round, rr);
    if (rr < least_rr) least_round = round;
    least_rr = lesser(least_rr, rr);
    const bool is_over = rr <= goal || round >= most || round - least_round >= patience;
    const bool is_sound = op::isfinite(T(alpha)) && alpha != 0 && beta >= 0 &&
                          (round == 0 || (curvature > 0) == (last_curvature > 0));
    const bool is_abandoned =
        outlook.is_due(before + round) && outlook.is_poor(before + round, least_rr / goal);
    if (is_over || !is_sound || is_abandoned || round == most_iterations) {
      each_row([&](Elements<T>& v, int) { static_cast<T*>(job.e)[v.row] = v.e; });
      if (reports) {
        job.progress->done = before + round;
        job.progress->least_rr = least_rr;
        job.progress->least_at = before + least_round;
        job.progress->halt = is_over ? pass_over : is_abandoned ? abandoned : running;
      }
      return;
    }
    each_row([&](Elements<T>& v, int) {
      v.p = v.u + T(beta) * v.p;
      v.s = v.w + T(beta) * v.s;
      v.e += T(alpha) * v.p;
      v.r -= T(alpha) * v.s;
    });
    last_rho_inverse = 1 / rho;
    last_curvature = curvature;
  }
}

}  // namespace kiln::skeleton
