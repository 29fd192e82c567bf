// The scalars of MINRES: Lanczos's tridiagonal matrix, and the Givens rotations that factor it.
#pragma once

#include "kernels/operators.hpp"
#include "solvers/progress.hpp"

namespace kiln::skeleton {

/// The vectors v and z = M v are kept unnormalised: v · z is sign * gamma².
struct Lanczos {
  f64 sign;  ///< -1 for a negative definite M.
  f64 gamma;
  f64 eta;
  f64 cosine, last_cosine;
  f64 sine, last_sine;

  // The weights of the row `minres_lanczos`,
  f64 of_q, of_last_v;
  // and those of `minres_step`. It does nothing while `of_z` is 0.
  f64 of_z, of_w, of_last_w, step, of_r, of_v;
};

/// `Progress::first_dots` starts with z · A z, and `rho` is v · z for the newest v.
struct AdvanceLanczos {
  static constexpr const char* name = "step_AdvanceLanczos";
  Progress* progress;
  Lanczos* lanczos;
  bool begins;

  KILN_FN void operator()(i64 /*i*/) const {
    Lanczos& s = *lanczos;
    const f64 rho = progress->rho;
    if (begins) {
      s = {};
      s.sign = rho < 0 ? -1 : 1;
      s.gamma = s.eta = op::sqrt(op::abs(rho));
      s.cosine = s.last_cosine = 1;
      s.of_q = s.sign / s.gamma;
      if (rho == 0) progress->halt = indefinite;
    } else {
      s.of_z = 0;
      if (progress->halt == running)
        progress->halt = rotate(s, progress->first_dots[0], s.sign * rho);
    }
    progress->last_rho = rho;
  }

  /// It works with sign * M, which is positive definite.
  static KILN_FN Halt rotate(Lanczos& s, f64 zaz, f64 next_gamma_squared) {
    if (!op::isfinite(zaz + next_gamma_squared)) return not_finite;
    if (next_gamma_squared < 0) return indefinite;
    const f64 next_gamma = op::sqrt(next_gamma_squared);
    const f64 delta = zaz / (s.gamma * s.gamma);
    const f64 pivot = s.cosine * delta - s.last_cosine * s.sine * s.gamma;
    const f64 length = op::sqrt(pivot * pivot + next_gamma_squared);
    if (length == 0) return breakdown;
    s.of_z = s.sign / (s.gamma * length);
    s.of_w = -(s.sine * delta + s.last_cosine * s.cosine * s.gamma) / length;
    s.of_last_w = -s.last_sine * s.gamma / length;
    s.last_cosine = s.cosine;
    s.last_sine = s.sine;
    s.cosine = pivot / length;
    s.sine = next_gamma / length;
    s.step = s.cosine * s.eta;
    s.of_r = s.sine * s.sine;
    s.of_v = -s.step / length;
    s.eta *= -s.sine;
    s.of_q = s.sign / next_gamma;
    s.of_last_v = -next_gamma / s.gamma;
    s.gamma = next_gamma;
    return running;
  }
};

}  // namespace kiln::skeleton
