#include "solvers/resident/plan.hpp"

#include <numeric>

#include "families/spmv/host/prefix_sums.hpp"
#include "solvers/image.hpp"

namespace kiln::detail {
namespace {

namespace resident = skeleton::resident;
using abi::i32;

constexpr std::size_t board_bytes = sizeof(double) * 2 * resident::sums * resident::most_blocks;
constexpr int most_rows = resident::threads * resident::rows_per_thread;

std::size_t usable_shared_bytes(const GpuProperties& gpu) { return gpu.shared_bytes - 1024; }

int pieces_of(i32 length) { return int(blocks_for(length, resident::piece)); }

struct Seating {
  std::vector<resident::Seat> seats;
  std::vector<i32> first_seats;
  int most_rows = 0;
  int most_pieces = 0;
};

/// Gives each block the next rows, until it has its share of their pieces and themselves.
Seating seat_rows(const std::vector<i32>& lengths, std::size_t most_blocks) {
  const auto add_work = [](std::size_t sum, i32 length) {
    return length < 0 ? sum : sum + pieces_of(length) + 1;
  };
  const std::size_t all = std::accumulate(lengths.begin(), lengths.end(), std::size_t{0}, add_work);
  const std::size_t blocks = std::min(most_blocks, blocks_for(all, resident::threads));
  Seating seating;
  std::size_t work = 0;
  int pieces = 0;
  for (i32 position = 0; position < std::ssize(lengths); ++position) {
    if (lengths[position] < 0) continue;
    if (work * blocks >= all * seating.first_seats.size()) {
      seating.first_seats.push_back(i32(seating.seats.size()));
      pieces = 0;
    }
    seating.seats.push_back({position, abi::u16(pieces), abi::u16(pieces_of(lengths[position]))});
    pieces += seating.seats.back().pieces;
    work = add_work(work, lengths[position]);
    seating.most_pieces = std::max(seating.most_pieces, pieces);
    seating.most_rows =
        std::max(seating.most_rows, i32(seating.seats.size()) - seating.first_seats.back());
  }
  seating.first_seats.push_back(i32(seating.seats.size()));
  return seating;
}

template <class T>
Buffer uploaded(const std::vector<T>& host, Device device) {
  Buffer buffer(host.size(), sizeof(T), device);
  upload({buffer.data(), buffer.bytes(), Type::u8, device}, host.data(), buffer.bytes());
  return buffer;
}

}  // namespace

std::optional<ResidentCg> ResidentCg::plan(QueueState& queue, const MatrixOperand& matrix) {
  if (queue.gpu() == nullptr || matrix.entries == 0) return {};
  const GpuProperties& gpu = queue.gpu()->properties();
  const std::size_t blocks = std::min(gpu.sm_count, resident::most_blocks);
  const int value_bytes = int(size_of(matrix.type));
  const std::size_t room = usable_shared_bytes(gpu);
  if (matrix.rows > blocks * most_rows || matrix.entries * (value_bytes + 2) > blocks * room)
    return {};

  const Buffer listed(skeleton::position_count(matrix.layout), sizeof(i32), queue.device());
  run_step(queue, listed.bytes() / sizeof(i32),
           skeleton::ListLengths{matrix.layout, data_of<i32>(listed)});
  const std::vector<i32> lengths = read_all<i32>(queue, listed);
  if (std::ranges::max(lengths) > resident::longest_row) return {};
  const Seating seating = seat_rows(lengths, blocks);

  resident::Layout layout{value_bytes, (seating.most_pieces + 3) / 4 * 4, 0,
                          int(blocks_for(matrix.rows, 32))};
  const int spare = std::min((int(room) - layout.elements_at()) / (value_bytes + 4) - 1,
                             (int(room) - layout.ranks_at()) / 4 - layout.words);
  layout.near = std::min(spare, resident::piece * layout.pieces) / 4 * 4;
  if (seating.most_rows > most_rows || layout.near < seating.most_rows) return {};

  ResidentCg plan;
  plan.matrix_ = &matrix;
  plan.layout_ = layout;
  plan.seats_ = uploaded(seating.seats, queue.device());
  plan.seat_numbers_ = Buffer(matrix.rows, sizeof(i32), queue.device());
  run_step(queue, matrix.rows,
           skeleton::NumberSeats{matrix.layout, data_of<resident::Seat>(plan.seats_),
                                 data_of<i32>(plan.seat_numbers_)});
  plan.first_seats_ = uploaded(seating.first_seats, queue.device());
  plan.exchange_ = Buffer(board_bytes + matrix.rows * value_bytes, 1, queue.device());
  return plan;
}

bool ResidentCg::launch(QueueState& queue, skeleton::ResidentJob job) const {
  static const Kernel single = solver_kernel("resident_cg_f32");
  static const Kernel wide = solver_kernel("resident_cg_f64");
  job.matrix = matrix_->layout;
  job.seats = data_of<resident::Seat>(seats_);
  job.seat_numbers = data_of<i32>(seat_numbers_);
  job.first_seats = data_of<i32>(first_seats_);
  job.layout = layout_;
  job.board = data_of<abi::u64>(exchange_);
  job.exchange = data_of<char>(exchange_) + board_bytes;
  set_bytes(queue, exchange_.data(), 0, exchange_.bytes());
  const Geometry geometry{first_seats_.bytes() / sizeof(i32) - 1, resident::threads,
                          std::size_t(layout_.bytes()),
                          usable_shared_bytes(queue.gpu()->properties()), true};
  try {
    detail::launch(queue, matrix_->type == Type::f64 ? wide : single, {geometry}, job);
  } catch (const Error&) {
    return false;  // Any other failure comes again with the next launch.
  }
  return true;
}

}  // namespace kiln::detail
