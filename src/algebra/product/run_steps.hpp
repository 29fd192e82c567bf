// The steps for a product whose B comes in runs: each row holds all or none of every `width`
// adjacent columns, as the interpolations of a system of equations do. The symbolic phase then
// needs one entry for each run.
#pragma once

#include "algebra/team.hpp"

namespace kiln::skeleton {

struct Runs {
  int width = 1;
  /// If above 1, so many adjacent rows of B have one pattern, and A names all of them or none.
  int height = 1;
};

/// Step k writes offset k and entry k of the pattern of the runs, as far as each exists.
struct CollapseRuns {
  static constexpr const char* name = "step_CollapseRuns";
  SortedPattern from;
  i64 rows;
  i64 runs;
  int width;
  int divisor;  ///< Of the columns.
  NewRows<f32> to;

  KILN_FN void operator()(i64 k) const {
    if (k <= rows) to.offsets[k] = from.offsets[k] / width;
    if (k < runs) to.put(k, from.columns[k * width] / divisor, 0);
  }
};

/// The reverse.
struct ExpandRuns {
  static constexpr const char* name = "step_ExpandRuns";
  SortedPattern from;
  i64 rows;
  i64 runs;
  int width;
  i64* offsets;
  i32* columns;

  KILN_FN void operator()(i64 k) const {
    if (k <= rows) offsets[k] = from.offsets[k] * width;
    for (int c = 0; c < width && k < runs; ++c)
      columns[k * width + c] = from.columns[k] * width + c;
  }
};

/// A thread takes one run of the result, and looks for it in each row of B that A names. Unlike
/// rows that are built in a table, this fills a GPU even if the rows are few and long.
struct GatherRuns {
  static constexpr const char* name = "step_GatherRuns";
  static constexpr int batch = 6;  ///< The sums that a thread holds at a time.
  SortedRows<f64> a;
  SortedPattern b_runs;
  const f64* b_values;
  SortedPattern result_runs;
  f64* values;
  int width;
  int height;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    team.each(result_runs.row(i), [&](i64 run) {
      for (int first = 0; first < width; first += batch) gather(a.row(i), run, first);
    });
  }

  KILN_FN void gather(EntryRange entries, i64 run, int first) const {
    f64 sums[batch] = {};
    const i32 column = result_runs.columns[run];
    for (i64 e = entries.begin; e < entries.end; e += height) {
      const i64 found = b_runs.find(a.columns[e], column);
      if (found < 0) continue;
      const i64 stride = b_runs.row(a.columns[e]).size() * width;
      for (int r = 0; r < height; ++r) {
        const f64* terms = b_values + found * width + r * stride + first;
        for (int c = 0; c < batch; ++c) {
          if (first + c < width) sums[c] += a.values[e + r] * terms[c];
        }
      }
    }
    for (int c = 0; c < batch; ++c) {
      if (first + c < width) values[run * width + first + c] = sums[c];
    }
  }
};

}  // namespace kiln::skeleton
