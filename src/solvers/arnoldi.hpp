// The small dense part of GMRES, which one team of threads does on the device.
//
// The block holds w = A v[j], and then the basis v[0] to v[j]. One pass over it gives c, the dots
// with w, and the last row of the basis's Gram matrix G. The weights h solve G h = c to second
// order in G's error, as a second round of Gram-Schmidt would, with no second pass. The same
// numbers give the norm of what remains of w. So an iteration has one reduction, as in the
// low-synchronisation Gram-Schmidt of Świrydowicz and others (2021).
#pragma once

#include "kernels/operators.hpp"
#include "solvers/progress.hpp"

namespace kiln::skeleton {

struct ArnoldiCounts {
  i32 columns;  ///< Of the Hessenberg matrix, so far.
  i32 to_dot;   ///< The live vectors of the block, for each of its two kernels.
  i32 to_combine;
};

/// Stores z behind those of the cycle's earlier iterations.
template <class T>
struct KeepDirection {
  static constexpr const char* name =
      is_same<T, f32> ? "step_KeepDirection_f32" : "step_KeepDirection_f64";
  const Progress* progress;
  const ArnoldiCounts* counts;
  const T* z;
  T* directions;
  i64 stride;

  KILN_FN void operator()(i64 i) const {
    if (progress->halt == running) directions[counts->columns * stride + i] = z[i];
  }
};

struct Arnoldi {
  static constexpr int threads = 64;
  enum class Stage : u8 { begin, extend, end };

  Progress* progress;
  ArnoldiCounts* counts;
  f64* numbers;
  void* weights;  ///< For the next combination, in the type of the vectors.
  i32 restart;
  i32 capacity;  ///< The iterations that there is memory for.
  bool wide;
  Stage stage;

  /// The dots of `DotsJob::pairs` come first.
  enum Array : u8 { dots, gram_row, first_guess, h, q, cosines, sines, right_side, arrays };
  KILN_SHARED_FN i64 room() const { return capacity + 1; }
  KILN_SHARED_FN i64 number_count() const { return (arrays + 2 * room()) * room(); }

  /// `each(count, f)` calls f(k) for every k below count, between two barriers.
  template <class Each>
  KILN_FN void operator()(Each each) const {
    if (stage == Stage::begin) each(1, [&](int) { begin(); });
    else if (stage == Stage::end) end(each);
    else if (progress->halt == running) extend(each);
  }

 private:
  KILN_FN f64* array(Array which) const { return numbers + which * room(); }
  KILN_FN f64& gram(int row, int column) const { return array(arrays)[row * room() + column]; }
  KILN_FN f64& hessenberg(int row, int column) const { return gram(int(room()) + row, column); }
  KILN_FN void set_weight(int k, f64 weight) const {
    if (wide) static_cast<f64*>(weights)[k] = weight;
    else static_cast<f32*>(weights)[k] = f32(weight);
  }

  /// The first combination takes r to v[0].
  KILN_FN void begin() const {
    *counts = {0, 2, 1};
    array(right_side)[0] = op::sqrt(progress->rr);
    array(q)[0] = 1;
    set_weight(0, 1 / array(right_side)[0]);
  }

  /// q is the last row of the product of the rotations, which is all that the next one needs.
  template <class Each>
  KILN_FN void extend(Each each) const {
    const int j = counts->columns;
    const f64* c = array(dots) + 1;
    each(j + 1, [&](int k) {
      gram(j, k) = gram(k, j) = array(gram_row)[1 + k];
      array(first_guess)[k] = c[k] / gram(k, k);
    });
    each(j + 1, [&](int k) {
      f64 rest = c[k];
      for (int l = 0; l <= j; ++l) rest -= gram(l, k) * array(first_guess)[l];
      array(h)[k] = array(first_guess)[k] + rest / gram(k, k);
    });
    const f64 whole = array(dots)[0];
    f64 remains = whole;
    f64 pivot = 0;
    for (int l = 0; l <= j; ++l) {
      remains -= array(h)[l] * c[l];
      pivot += array(h)[l] * array(q)[l];
    }
    // Below this share, rounding hides the direction of what remains.
    const f64 least = whole * (wide ? 1e-12 : 1e-9);
    const f64 norm = op::sqrt(greater(remains, 0.0));
    const f64 length = op::sqrt(pivot * pivot + norm * norm);
    each(j + 1, [&](int k) {
      hessenberg(k, j) = array(h)[k];
      array(q)[k] *= -norm / length;
      set_weight(1 + k, -array(h)[k] / norm);
      if (k == j) rotate(j, pivot, norm, length, remains <= least);
    });
  }

  KILN_FN void rotate(int j, f64 pivot, f64 norm, f64 length, bool is_exhausted) const {
    i32 halt = !op::isfinite(length + array(dots)[0]) ? not_finite
               : length == 0                          ? breakdown
                                                      : running;
    if (halt == running) {
      hessenberg(j + 1, j) = norm;
      set_weight(0, 1 / norm);
      const f64 side = array(right_side)[j];
      const f64 residual = -side * norm / length;
      array(q)[j + 1] = array(cosines)[j] = pivot / length;
      array(sines)[j] = norm / length;
      array(right_side)[j] = side * pivot / length;
      array(right_side)[j + 1] = residual;
      progress->rr = residual * residual;
      counts->columns = j + 1;
      if (++progress->done >= progress->most || residual * residual <= progress->goal ||
          j + 1 == restart || is_exhausted)
        halt = pass_over;
    }
    counts->to_combine = halt == running ? j + 2 : 0;
    counts->to_dot = halt == running ? j + 3 : 0;
    progress->halt = halt;
    progress->goes = halt == running;
  }

  /// Rotates each column, and solves the triangle for the weights of the basis.
  template <class Each>
  KILN_FN void end(Each each) const {
    const int columns = counts->columns;
    each(columns, [&](int j) {
      f64 upper = hessenberg(0, j);
      for (int k = 0; k <= j; ++k) {
        const f64 lower = hessenberg(k + 1, j);
        gram(j, k) = array(cosines)[k] * upper + array(sines)[k] * lower;
        upper = array(cosines)[k] * lower - array(sines)[k] * upper;
      }
    });
    for (int j = columns - 1; j >= 0; --j) {
      const f64 weight = array(right_side)[j] / gram(j, j);
      each(j + 1, [&](int k) {
        if (k == j) set_weight(j, weight);
        else array(right_side)[k] -= gram(j, k) * weight;
      });
    }
    each(1, [&](int) {
      if (columns == 0) set_weight(0, 0);
      counts->to_combine = greater(columns, 1);
    });
  }
};

}  // namespace kiln::skeleton
