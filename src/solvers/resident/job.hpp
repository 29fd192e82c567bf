// CG in one launch, with the matrix in shared memory: what the host and the kernel agree on.
#pragma once

#include "families/spmv/stored_row.hpp"
#include "solvers/progress.hpp"

namespace kiln::skeleton {
namespace resident {

constexpr int threads = 512;
/// A thread keeps the vectors' elements of so many rows in registers.
constexpr int rows_per_thread = 4;
/// Rows are cut into pieces of so many entries, and a thread multiplies a piece.
constexpr int piece = 4;
/// One thread adds up a row's pieces, while the whole GPU waits.
constexpr int longest_row = 1024;
/// A warp collects a sum from all blocks with one batch of loads.
constexpr int most_blocks = 160;
constexpr int sums = 3;
/// This bounds the launch to a fraction of a second.
constexpr int most_iterations = 1 << 16;

/// A row, and the first of its pieces among its block's.
struct Seat {
  i32 position;
  u16 first_piece;
  u16 pieces;
};

/// The bytes of a block's shared memory. The bitmap serves the set-up, and then makes room.
struct Layout {
  int value_bytes;
  int pieces;  ///< A multiple of 4.
  int near;    ///< The most distinct columns that a block can name: a multiple of 4.
  int words;   ///< Of a bitmap of all columns.

  KILN_SHARED_FN int indices_at() const { return pieces * piece * value_bytes; }
  KILN_SHARED_FN int columns_at() const { return indices_at() + pieces * piece * 2; }
  KILN_SHARED_FN int partials_at() const { return columns_at() + near * 4; }
  KILN_SHARED_FN int elements_at() const { return partials_at() + pieces * value_bytes; }
  KILN_SHARED_FN int bitmap_at() const { return partials_at(); }
  KILN_SHARED_FN int ranks_at() const { return bitmap_at() + words * 4; }
  KILN_SHARED_FN int bytes() const {
    return greater(ranks_at() + words * 4, elements_at() + (near + 1) * value_bytes);
  }
};

}  // namespace resident

struct ResidentJob {
  Matrix matrix;
  const resident::Seat* seats;
  const i32* seat_numbers;  ///< Of each row.
  const i32* first_seats;   ///< Of each block, and the end.
  resident::Layout layout;
  const void* r;
  const void* inverse;
  void* e;
  u64* board;      ///< Two sets of each block's sums. It starts as zeros,
  void* exchange;  ///< and so does this copy of the preconditioned residual, by seats.
  Progress* progress;
  History history;
  Outlook outlook;
};

/// Gives the length of the row at each position, or -1.
struct ListLengths {
  static constexpr const char* name = "step_ListLengths";
  Matrix matrix;
  i32* lengths;

  KILN_FN void operator()(i64 position) const {
    with_row_at(matrix, position, [&](const auto& row) {
      lengths[position] = row.number < 0 ? -1 : i32(row.length);
    });
  }
};

struct NumberSeats {
  static constexpr const char* name = "step_NumberSeats";
  Matrix matrix;
  const resident::Seat* seats;
  i32* numbers;

  KILN_FN void operator()(i64 s) const {
    with_row_at(matrix, seats[s].position, [&](const auto& row) { numbers[row.number] = i32(s); });
  }
};

}  // namespace kiln::skeleton
