// Reads a Matrix Market file across ranks. Rank 0 reads the text once, and deals a block to each
// rank in every round. The ranks parse those, agree on who gets which rows, and trade the entries.
// So each holds about its share at all times, in whatever order the file lists them.
#include <bit>

#include "io/parallel.hpp"
#include "io/tally.hpp"
#include "mpi/share.hpp"
#include "ranks/collectives.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

/// Of the border's entries, in rows whose columns rise.
template <class T>
std::vector<int64_t> positions_when_sorted(const Share<T>& share) {
  const CsrMatrix<T>& border = share.border;
  std::vector<int64_t> positions(border.nnz());
  for (std::size_t r = 0; r < border.rows; ++r) {
    for (int64_t e = border.row_offsets[r]; e < border.row_offsets[r + 1]; ++e) {
      const bool is_below = std::size_t(border.columns[e]) < share.cols->below();
      positions[e] = e + share.own.row_offsets[is_below ? r : r + 1];
    }
  }
  return positions;
}

template <class T, class Index>
class SplitReader {
  using Pieces = TripletPieces<T, Index>;

 public:
  SplitReader(std::shared_ptr<Ranks> ranks, std::unique_ptr<MatrixText> text, const Header& header)
      : shared_ranks_(std::move(ranks)),
        ranks_(*shared_ranks_),
        text_(std::move(text)),
        header_(header),
        tally_(broadcast(ranks_, text_ ? text_->name() : std::string()), header) {}

  Share<T> read(Device device) {
    while (parse_round()) {
    }
    text_.reset();
    tally_.finish();
    const Split rows = balanced_rows();
    const Split cols = rows.for_columns(int64_t(header_.cols));
    Pieces pieces = deliver(rows);
    tally_.refuse_mirrored_entries(pieces);
    return assembled(rows, cols, std::move(pieces), device);
  }

 private:
  bool is_mirrored(const Triplet<T, Index>& entry) const {
    return header_.symmetry != Symmetry::general && entry.row != entry.column;
  }

  /// Empty for those that come after the file's end.
  std::string dealt_block() {
    std::string own;
    if (!text_) {
      std::size_t bytes = 0;
      receive_from(ranks_, {0, &bytes, sizeof bytes});
      own.resize(bytes);
      receive_from(ranks_, {0, own.data(), bytes});
      return own;
    }
    own = text_->next();
    for (int other = 1; other < ranks_.size(); ++other) {
      const std::string_view text = text_->next();
      const std::span block(text);
      const std::size_t bytes = block.size();
      send_to(ranks_, {other, &bytes, sizeof bytes});
      send_to(ranks_, {other, block.data(), bytes});
    }
    return own;
  }

  /// Returns whether the file may go on. Of several mistakes, the lowest rank has the first.
  bool parse_round() {
    const std::string block = dealt_block();
    auto stretches = stretches_of<T, Index>(block);
    in_parallel(threads_for(block.size() / 4), stretches.size(),
                [&](std::size_t k) { stretches[k].parse(header_, highest<std::uint64_t>); });
    struct Parsed {
      std::uint64_t lines, entries;
    } own{};
    for (const auto& stretch : stretches)
      own = {own.lines + stretch.lines, own.entries + stretch.entries.size()};

    const std::vector<Parsed> all = gather_all(ranks_, own);
    Pieces& pieces = rounds_.emplace_back();
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (text_) text_->count_entries(all[rank].entries);
      if (rank != ranks_.rank()) tally_.skip(all[rank].lines, all[rank].entries);
      else
        for (auto& stretch : stretches) pieces.push_back(tally_.take(stretch));
    }
    ranks_.agree();  // The counts mean nothing if a rank has found a mistake.
    return all.back().lines > 0;
  }

  std::vector<Index> sorted_rows_of_entries() const {
    const auto each_row = [&](auto f) {
      for (const Pieces& pieces : rounds_) {
        for (const auto& piece : pieces) {
          for (const auto& entry : piece) {
            f(entry.row);
            if (is_mirrored(entry)) f(entry.column);
          }
        }
      }
    };
    std::size_t count = 0;
    each_row([&](Index /*row*/) { ++count; });
    std::vector<Index> rows;
    rows.reserve(count);
    each_row([&](Index row) { rows.push_back(row); });
    std::ranges::sort(rows);
    return rows;
  }

  /// Finds all ranks' first rows at once, a bit at a time. A row itself weighs a little, so that
  /// empty ones are shared out too.
  Split balanced_rows() {
    constexpr int64_t entry_weight = 16;
    const std::vector<Index> listed = sorted_rows_of_entries();
    const auto weights_before = [&](const std::vector<int64_t>& rows) {
      std::vector<int64_t> weights(rows.size());
      for (std::size_t k = 0; k < rows.size(); ++k)
        weights[k] = std::ranges::lower_bound(listed, rows[k]) - listed.begin();
      fold_elements<Fold::sum, int64_t>(ranks_, weights);
      for (std::size_t k = 0; k < rows.size(); ++k)
        weights[k] = entry_weight * weights[k] + rows[k];
      return weights;
    };
    const auto rows = int64_t(header_.rows);
    const int64_t share = weights_before({rows})[0] / ranks_.size();
    std::vector<int64_t> starts(ranks_.size());
    for (auto bit = int64_t(std::bit_floor(header_.rows)); bit > 0; bit /= 2) {
      std::vector<int64_t> tried = starts;
      for (int64_t& row : tried) row = std::min(row + bit, rows);
      const std::vector<int64_t> weights = weights_before(tried);
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        if (weights[rank] <= share * rank) starts[rank] = tried[rank];
      }
    }
    starts.push_back(rows);
    return {shared_ranks_, std::move(starts)};
  }

  /// Returns the entries that touch this rank's rows, in the file's order. The ranks start at
  /// different rounds: in a sorted file, all of one round's entries are for the same rank.
  Pieces deliver(const Split& rows) {
    const std::size_t ranks = ranks_.size();
    Pieces delivered(rounds_.size() * ranks);
    for (std::size_t step = 0; step < rounds_.size(); ++step) {
      const auto round_of = [&](std::size_t rank) {
        return (step + rank * rounds_.size() / ranks) % rounds_.size();
      };
      Pieces by_owner(ranks);
      for (const auto& piece : std::exchange(rounds_[round_of(ranks_.rank())], {})) {
        for (const auto& entry : piece) {
          const int owner = rows.owner(entry.row);
          by_owner[owner].push_back(entry);
          const int other = is_mirrored(entry) ? rows.owner(entry.column) : owner;
          if (other != owner) by_owner[other].push_back(entry);
        }
      }
      Pieces given = trade(ranks_, std::move(by_owner));
      for (std::size_t rank = 0; rank < ranks; ++rank)
        delivered[round_of(rank) * ranks + rank] = std::move(given[rank]);
    }
    std::erase_if(delivered, [](const auto& piece) { return piece.empty(); });
    return delivered;
  }

  Share<T> assembled(const Split& rows, const Split& cols, Pieces pieces, Device device) const {
    const auto each_entry = [&](const auto& piece, auto f) {
      const T sign = header_.symmetry == Symmetry::skew ? -1 : 1;
      for (const auto& entry : piece) {
        if (rows.owns(entry.row)) f(entry.row, entry.column, entry.value);
        if (is_mirrored(entry) && rows.owns(entry.column))
          f(entry.column, entry.row, sign * entry.value);
      }
    };
    std::vector<int64_t> foreign;
    for (const auto& piece : pieces) {
      each_entry(piece, [&](int64_t /*row*/, int64_t column, T /*value*/) {
        if (!cols.owns(column)) foreign.push_back(column);
      });
    }
    Share<T> share{rows, Window::of(cols, device, std::move(foreign))};

    const GhostFinder finder(*share.cols);
    TripletPieces<T> own;
    TripletPieces<T> border;
    for (auto& piece : pieces) {
      own.emplace_back();
      border.emplace_back();
      each_entry(std::exchange(piece, {}), [&](int64_t row, int64_t column, T value) {
        const auto local = std::int32_t(row - rows.first());
        if (cols.owns(column))
          own.back().push_back({local, std::int32_t(column - cols.first()), value});
        else border.back().push_back({local, finder.ghost_of(column), value});
      });
      own.back().shrink_to_fit();
      border.back().shrink_to_fit();
    }
    const auto csr_of = [&](TripletPieces<T>& triplets, std::uint64_t width) {
      Header part{.rows = std::uint64_t(rows.count()), .cols = width};
      for (const auto& piece : triplets) part.entries += piece.size();
      return assemble(part, std::move(triplets));
    };
    share.own = csr_of(own, cols.count());
    share.border = csr_of(border, share.cols->ghosts().size());
    share.of_border = positions_when_sorted(share);
    return share;
  }

  std::shared_ptr<Ranks> shared_ranks_;
  Ranks& ranks_;
  std::unique_ptr<MatrixText> text_;  ///< On rank 0.
  Header header_;
  Tally tally_;
  std::vector<Pieces> rounds_;  ///< What this rank parsed in each.
};

}  // namespace

template <class T>
Share<T> share_of_file(const std::shared_ptr<Ranks>& ranks, const std::string& path,
                       Device device) {
  require_same(*ranks, "the file and its type", text_of(path, " as ", type_of<T>));
  auto text =
      ranks->rank() == 0 ? std::make_unique<MatrixText>(path, highest<int64_t>, 1) : nullptr;
  const Header header = broadcast(*ranks, text ? text->header() : Header{});
  if (std::max(header.rows, header.cols) > highest<std::int32_t>)
    return SplitReader<T, int64_t>(ranks, std::move(text), header).read(device);
  return SplitReader<T, std::int32_t>(ranks, std::move(text), header).read(device);
}

template Share<float> share_of_file(const std::shared_ptr<Ranks>&, const std::string&, Device);
template Share<double> share_of_file(const std::shared_ptr<Ranks>&, const std::string&, Device);

}  // namespace kiln::detail
