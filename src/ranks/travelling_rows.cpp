// A sender lists the distinct columns of each message once, and its entries point into that list.
// So the receiver sorts and looks up columns, which are far fewer than entries.
#include "ranks/travelling_rows.hpp"

#include <numeric>

#include "ranks/ghost_finder.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;
using Neighbours = std::vector<Window::Neighbour>;

/// Each neighbour's run of the entries, for its run of the rows.
Neighbours entries_for(std::span<const Window::Neighbour> neighbours,
                       const CsrMatrix<double>& csr) {
  Neighbours runs;
  for (const auto& [rank, first, count] : neighbours) {
    const i64 begin = csr.row_offsets[first];
    runs.push_back({rank, std::size_t(begin), std::size_t(csr.row_offsets[first + count] - begin)});
  }
  return runs;
}

/// Runs that follow one another, of these lengths.
Neighbours runs_of(std::span<const Window::Neighbour> neighbours, const std::vector<i64>& lengths) {
  Neighbours runs;
  for (std::size_t k = 0, first = 0; k < neighbours.size(); first += lengths[k++])
    runs.push_back({neighbours[k].rank, first, std::size_t(lengths[k])});
  return runs;
}

/// Appends the distinct columns to `indices`, and replaces each by its position among those.
/// `position` has a -1 for each place, before and after.
i64 list_columns(std::span<i32> columns, const Window& cols, std::vector<i32>& position,
                 std::vector<i64>& indices) {
  std::vector<i32> listed;
  for (i32& column : columns) {
    if (position[column] < 0) {
      position[column] = i32(listed.size());
      listed.push_back(column);
    }
    column = position[column];
  }
  const skeleton::Numbering numbering = cols.on_host();
  for (const i32 place : listed) {
    indices.push_back(numbering.index_at(place));
    position[place] = -1;
  }
  return std::ssize(listed);
}

}  // namespace

ArrivedRows send_rows(CsrMatrix<double> rows, const Window& cols,
                      std::span<const Window::Neighbour> to,
                      std::span<const Window::Neighbour> from) {
  const auto pass = [&]<class T>(const T* sent, std::span<const Window::Neighbour> sent_runs,
                                 T* received, std::span<const Window::Neighbour> received_runs) {
    cols.ranks().exchange(messages_for(sent_runs, sent, sizeof(T)),
                          messages_for(received_runs, received, sizeof(T)), {});
  };
  const Neighbours entries_to = entries_for(to, rows);
  std::vector<i64> indices;
  std::vector<i64> listed_to;
  std::vector<i32> position(to.empty() ? 0 : cols.size(), -1);
  for (const auto& run : entries_to) {
    listed_to.push_back(list_columns(std::span(rows.columns).subspan(run.first, run.count), cols,
                                     position, indices));
  }
  std::vector<i64> listed_from(from.size());
  pass(listed_to.data(), runs_of(to, std::vector<i64>(to.size(), 1)), listed_from.data(),
       runs_of(from, std::vector<i64>(from.size(), 1)));

  ArrivedRows arrived;
  CsrMatrix<double>& csr = arrived.csr;
  csr.rows = from.empty() ? 0 : from.back().first + from.back().count;
  csr.row_offsets.assign(csr.rows + 1, 0);
  std::adjacent_difference(rows.row_offsets.begin(), rows.row_offsets.end(),
                           rows.row_offsets.begin());
  pass(rows.row_offsets.data() + 1, to, csr.row_offsets.data() + 1, from);
  std::partial_sum(csr.row_offsets.begin(), csr.row_offsets.end(), csr.row_offsets.begin());

  const Neighbours entries_from = entries_for(from, csr);
  const Neighbours lists_from = runs_of(from, listed_from);
  csr.columns.resize(csr.row_offsets.back());
  csr.values.resize(csr.row_offsets.back());
  arrived.indices.resize(std::reduce(listed_from.begin(), listed_from.end()));
  require_narrow(arrived.indices.size(), " columns of other ranks");
  pass(rows.columns.data(), entries_to, csr.columns.data(), entries_from);
  pass(rows.values.data(), entries_to, csr.values.data(), entries_from);
  pass(indices.data(), runs_of(to, listed_to), arrived.indices.data(), lists_from);
  for (std::size_t k = 0; k < from.size(); ++k) {
    for (i32& column : std::span(csr.columns).subspan(entries_from[k].first, entries_from[k].count))
      column += i32(lists_from[k].first);
  }
  return arrived;
}

void ArrivedRows::renumber(const Window& window, bool as_ghosts) {
  const GhostFinder finder(window);
  std::vector<i32> map(indices.size());
  std::ranges::transform(indices, map.begin(), [&](i64 index) {
    return as_ghosts ? finder.ghost_of(index) : finder.place_of(index);
  });
  for (i32& column : csr.columns) column = map[column];
  indices = std::vector<i64>();
  csr.cols = as_ghosts ? window.ghosts().size() : window.size();
}

}  // namespace kiln::detail
