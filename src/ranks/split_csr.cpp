#include "ranks/split_csr.hpp"

#include <numeric>

#include "ranks/border.hpp"
#include "ranks/collectives.hpp"
#include "ranks/matrix_steps.hpp"
#include "ranks/travelling_rows.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;

/// The rank's own rows in the new windows, and `ghost_rows`, if there are any, around them.
SplitCsr laid_out(SplitCsr a, SharedWindow rows, SharedWindow cols,
                  const CsrMatrix<double>& ghost_rows = {}) {
  const Device device = a.device();
  const std::size_t own = a.local.nnz();
  const std::size_t entries = own + ghost_rows.nnz();
  const std::size_t before = entries > own ? ghost_rows.row_offsets[rows->below()] : 0;
  const auto surround = [&]<class T>(DeviceVec<T>& all, std::span<const T> of_ghosts) {
    all.subview(0, before).copy_from_host(of_ghosts.first(before));
    all.subview(before + own).copy_from_host(of_ghosts.subspan(before));
  };
  auto pattern = std::make_shared<Pattern>(
      Pattern{rows->size(), cols->size(), DeviceVec<i64>::uninitialized(rows->size() + 1, device),
              DeviceVec<i32>::uninitialized(entries, device)});
  const auto ghost_offsets = DeviceVec<i64>::from_host(ghost_rows.row_offsets, device);
  for_each_index(device, rows->size() + 1,
                 skeleton::MergeOffsets{a.local.row_offsets().data() + a.rows->below(),
                                        entries > own ? ghost_offsets.data() : nullptr,
                                        rows->on_device(), pattern->offsets.data()});
  renumber(a.local.columns(), *a.cols, *cols, pattern->columns.data() + before);
  DeviceVec<double> values = std::move(a.local).take_values();
  if (entries > own) {
    surround(pattern->columns, std::span(ghost_rows.columns));
    auto all = DeviceVec<double>::uninitialized(entries, device);
    all.subview(before, own).copy_from(values);
    surround(all, std::span(ghost_rows.values));
    values = std::move(all);
  }
  return {{std::move(pattern), std::move(values)}, std::move(rows), std::move(cols)};
}

/// B with a row for every place of the window: the one matrix whose ghost rows are not empty.
SplitCsr with_rows_of(SharedWindow window, SplitCsr b) {
  if (b.ranks().is_alone()) return b;
  const Window::Plan& plan = window->plan();
  const std::size_t mean_length = blocks_for(b.local.nnz(), b.rows->count() + 1);
  const RowRange range(plan.places.size(), plan.places.size() * mean_length, b.device());
  const skeleton::SelectRows select{rows_of(b.local), i64(b.rows->below()), plan.places.data()};
  CsrMatrix<double> asked = build_rows(range, b.cols->size(), select).to_host();
  ArrivedRows arrived = send_rows(std::move(asked), *b.cols, plan.targets, plan.sources);
  SharedWindow cols = b.cols->with(arrived.indices);
  arrived.renumber(*cols, false);
  return laid_out(std::move(b), std::move(window), std::move(cols), arrived.csr);
}

SharedWindow used_columns(const SplitCsr& a, const Split& split) {
  DeviceVec<abi::u8> marks(a.cols->size(), a.device());
  for_each_index(a.device(), a.local.nnz(),
                 skeleton::MarkColumns{a.local.columns().data(), marks.data()});
  const std::vector<abi::u8> is_used = marks.to_host();
  const skeleton::Numbering numbering = a.cols->on_host();
  const i64 first = split.first();
  const i64 end = first + split.count();
  std::vector<i64> ghosts;
  for (i64 place = 0; place < std::ssize(is_used); ++place) {
    const i64 index = numbering.index_at(place);
    if ((index < first || index >= end) && is_used[place] != 0) ghosts.push_back(index);
  }
  return std::make_shared<Window>(split, std::move(ghosts), a.device());
}

/// The rows at the ghosts of a window, on the host.
CsrMatrix<double> ghost_rows_of(const Entries& a, const Window& rows) {
  std::vector<i64> places(rows.ghosts().size());
  for (i64 k = 0; k < std::ssize(places); ++k) places[k] = rows.on_host().place_of_ghost(k);
  const auto listed = DeviceVec<i64>::from_host(places, a.device());
  return build_rows({places.size(), places.size(), a.device()}, a.cols(),
                    skeleton::SelectRows{rows_of(a), 0, listed.data()})
      .to_host();
}

/// Joins the pieces that belong to one row. They come by rank, and so with rising columns.
Border<double> border_of(const CsrMatrix<double>& pieces, const std::vector<i64>& row_of_piece,
                         Device device) {
  std::vector<std::size_t> order(pieces.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return row_of_piece[k]; });
  std::vector<i64> rows;
  CsrMatrix<double> csr{0, pieces.cols, {}, {}, {}};
  csr.columns.reserve(pieces.nnz());
  csr.values.reserve(pieces.nnz());
  for (const std::size_t k : order) {
    if (rows.empty() || rows.back() != row_of_piece[k]) {
      rows.push_back(row_of_piece[k]);
      csr.row_offsets.push_back(std::ssize(csr.columns));
    }
    for (i64 e = pieces.row_offsets[k]; e < pieces.row_offsets[k + 1]; ++e) {
      csr.columns.push_back(pieces.columns[e]);
      csr.values.push_back(pieces.values[e]);
    }
  }
  csr.row_offsets.push_back(std::ssize(csr.columns));
  csr.rows = rows.size();
  return {DeviceVec<i64>::from_host(rows, device), Entries(csr, device)};
}

/// The window of one split that holds a rank's range of another.
SharedWindow window_over(const Split& range, const Split& split, Device device) {
  std::vector<i64> indices(range.count());
  std::iota(indices.begin(), indices.end(), range.first());
  return Window::of(split, device, std::move(indices));
}

}  // namespace

std::size_t SplitCsr::total_entries() const { return folded<Fold::sum>(ranks(), local.nnz()); }

SplitCsr in_windows(SplitCsr a, SharedWindow rows, SharedWindow cols) {
  if (a.ranks().is_alone()) return a;
  return laid_out(std::move(a), std::move(rows), std::move(cols));
}

SplitCsr with_columns(SplitCsr a, const Split& cols) {
  if (a.ranks().is_alone()) return a;
  const SharedWindow rows = a.rows;
  const SharedWindow used = used_columns(a, cols);
  return laid_out(std::move(a), rows, used);
}

SplitCsr squared(SplitCsr a) {
  if (a.ranks().is_alone()) return a;
  const SharedWindow used = used_columns(a, a.rows->split());
  return laid_out(std::move(a), used, used);
}

/// Each rank transposes its rows, and sends those of the result that are ghosts to their owners.
SplitCsr transposed(const SplitCsr& a) {
  Entries local = a.local.transposed();
  if (a.ranks().is_alone()) return {std::move(local), a.cols, a.rows};
  const Window::Plan& plan = a.cols->plan();
  ArrivedRows arrived =
      send_rows(ghost_rows_of(local, *a.cols), *a.rows, plan.sources, plan.targets);
  SharedWindow cols = Window::of(a.rows->split(), a.device(), arrived.indices);
  arrived.renumber(*cols, true);
  return joined({local, a.cols->below(), a.rows->below()},
                border_of(arrived.csr, plan.places.to_host(), a.device()), a.cols->without_ghosts(),
                std::move(cols));
}

std::optional<SplitCsr> product_within(std::size_t most, const SplitCsr& a, SplitCsr b, Runs runs,
                                       KnownProduct* known) {
  // So that no rank runs out of memory before the ranks have added up their entries.
  constexpr double most_imbalance = 4;
  const double share = std::max(double(a.local.nnz()) / double(a.total_entries() + 1),
                                1.0 / a.rows->split().holders());
  const double own_most = double(most) * most_imbalance * share;
  const SplitCsr right = with_rows_of(a.cols, std::move(b));
  KnownProduct unused;
  std::optional<Entries> local =
      product_of_runs(own_most < double(most) ? std::size_t(own_most) : most, a.local, right.local,
                      runs, known != nullptr ? *known : unused);
  std::size_t entries = local ? local->nnz() : 0;
  std::size_t failures = local ? 0 : 1;
  fold_each<Fold::sum>(a.ranks(), entries, failures);
  if (!local || failures > 0 || entries > most) return {};
  return SplitCsr{std::move(*local), a.rows, right.cols};
}

SplitCsr product_again(const KnownProduct& known, const SplitCsr& a, SplitCsr b) {
  const SplitCsr right = with_rows_of(a.cols, std::move(b));
  return {product_again(known, a.local, right.local), a.rows, right.cols};
}

SplitCsr identity(const Split& rows, const Split& cols, Device device) {
  const std::size_t count = rows.count();
  SharedWindow window = window_over(rows, cols, device);
  CsrMatrix<double> csr{count, window->size(), std::vector<i64>(count + 1), std::vector<i32>(count),
                        std::vector<double>(count, 1)};
  std::iota(csr.row_offsets.begin(), csr.row_offsets.end(), 0);
  std::iota(csr.columns.begin(), csr.columns.end(), i32(window->on_host().place_of(rows.first())));
  return {Entries(csr, device), Window::of(rows, device), std::move(window)};
}

SplitCsr moved(SplitCsr a, const Split& rows) {
  if (a.rows->split() == rows) return a;
  const SplitCsr selection = identity(rows, a.rows->split(), a.device());
  const SplitCsr right = with_rows_of(selection.cols, std::move(a));
  return {selection.local * right.local, selection.rows, right.cols};
}

DeviceVec<double> moved(DeviceVec<double> block, int width, const Split& from, const Split& to,
                        Device device) {
  if (from == to) return block;
  const SharedWindow window = window_over(to, from, device);
  const DeviceVec<double> all = window->extended(std::move(block), width);
  const i64 first = to.count() > 0 ? window->on_host().place_of(to.first()) : 0;
  return {all.subview(first * width, to.count() * width), device};
}

}  // namespace kiln::detail
