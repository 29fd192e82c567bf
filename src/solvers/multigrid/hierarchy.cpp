#include "solvers/multigrid/hierarchy.hpp"

#include "kiln_internal_patterns.hpp"
#include "solvers/multigrid/level_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {
namespace {

Draft coarse_draft(const Draft& fine, const SplitCsr& r, SplitCsr product) {
  const DeviceVec<double> seen =
      r.cols->extended(DeviceVec<double>(fine.a.rows->own(fine.magnitudes.view())));
  auto magnitudes = DeviceVec<double>::uninitialized(r.rows->count(), r.device());
  for_each_row(r.pattern(),
               skeleton::CoarsenMagnitudes{rows_of(r.local), seen.data(), magnitudes.data()});
  return Draft(squared(std::move(product)), std::move(magnitudes));
}

/// The caller's ranks may cut through nodes. The coarsening then works on a copy in which none is
/// cut.
std::optional<SplitCsr> aggregated_by_whole_nodes(const Draft& fine, Modes& modes) {
  const SplitCsr& a = fine.a;
  const int size = modes.node_size;
  const Split& given = a.rows->split();
  const Split aligned = given.by_whole(size);
  if (aligned == given && !on_any(a.ranks(), a.cols->scaled(size, size)->size() > a.cols->size()))
    return aggregated_interpolation(a, fine.diagonal, modes);
  SplitCsr copy = with_columns(moved(a, aligned), aligned);
  const SharedWindow window = copy.cols->scaled(size, size);
  const Draft whole(in_windows(std::move(copy), window, window));
  modes.block = moved(std::move(modes.block).value(), modes.count, given, aligned, a.device());
  std::optional<SplitCsr> p = aggregated_interpolation(whole.a, whole.diagonal, modes);
  if (!p) return {};
  return moved(std::move(*p), given);
}

/// Where a coarse level's rows go. They stay near their fine rows while those ranks have enough.
Split coarse_split(const Split& natural, int node_size, Device device) {
  const auto wanted = natural.total() / std::int64_t(least_rows_of_a_rank(device != Device::cpu()));
  const int holders = int(std::clamp<std::int64_t>(wanted, 1, natural.ranks()->size()));
  return holders < natural.holders() ? natural.onto(holders, node_size) : natural;
}

}  // namespace

Draft::Draft(SplitCsr matrix, std::optional<DeviceVec<double>> own_magnitudes)
    : a(std::move(matrix)), diagonal(DeviceVec<double>::uninitialized(a.rows->size(), a.device())) {
  for_each_index(a.device(), diagonal.size(),
                 skeleton::TakeDiagonal{rows_of(a.local), diagonal.data()}, 64);
  a.cols->share(diagonal.data());
  magnitudes = own_magnitudes ? a.cols->extended(std::move(*own_magnitudes))
                              : kiln_internal::magnitudes(diagonal);
}

template <class S>
Hierarchy<S>::Hierarchy(Draft finest, SharedMatrix<S> lent, Recipe recipe, const Settings& settings)
    : settings_(settings), borrows_finest_(lent != nullptr) {
  const std::size_t laid_out = least_laid_out(finest.a.device() != Device::cpu());
  std::size_t room = fill_limit(finest.a.total_entries());
  for (std::optional<Draft> draft = std::move(finest); draft;) {
    room -= draft->a.total_entries();
    std::optional<typename Level<S>::Transfer> transfer;
    std::optional<Draft> next = coarsen(*draft, recipe, room, transfer);
    SharedMatrix<S> a = std::exchange(lent, nullptr);
    if (!a)
      a = std::make_shared<SplitMatrix<S>>(SplitMatrix<S>::of(draft->a, settings.scale, laid_out));
    cycle.levels.emplace_back(std::move(a), smoother_weights(*draft));
    cycle.levels.back().transfer = std::move(transfer);
    if (!next) invert(*draft);
    draft = std::move(next);
  }
}

/// Gives nothing if this level is to be the last.
template <class S>
std::optional<SplitCsr> Hierarchy<S>::interpolation_for(const Draft& fine, Recipe& recipe) const {
  const SplitCsr& a = fine.a;
  const Split& rows = a.rows->split();
  Modes& modes = recipe.modes;
  if (a.total_rows() <= most_inverted_rows) {  // To be inverted, it must only move to one rank.
    if (rows.holders() <= 1) return {};
    return identity(rows, rows.onto(1, 1), a.device());
  }
  if (cycle.levels.size() + 1 == most_levels) return {};
  const bool aggregates = recipe.coarsening == Coarsening::aggregation ||
                          (recipe.coarsening == Coarsening::mixed && cycle.levels.empty());
  std::optional<SplitCsr> p = aggregates ? aggregated_by_whole_nodes(fine, modes)
                                         : classical_interpolation(a, fine.diagonal);
  if (!p || p->total_cols() == 0 ||
      double(p->total_cols()) > most_kept_rows * double(a.total_rows()))
    return {};
  const Split natural = p->cols->split();
  const Split coarse = coarse_split(natural, modes.node_size, a.device());
  if (modes.block)
    modes.block = moved(std::move(*modes.block), modes.count, natural, coarse, a.device());
  return with_columns(std::move(*p), coarse);
}

/// Gives nothing if this level is to be the last. The next may have `room` entries.
template <class S>
std::optional<Draft> Hierarchy<S>::coarsen(const Draft& fine, Recipe& recipe, std::size_t room,
                                           std::optional<typename Level<S>::Transfer>& transfer) {
  const SplitCsr& a = fine.a;
  const Runs runs = a.total_rows() > most_inverted_rows ? recipe.modes.runs() : Runs{};
  std::optional<SplitCsr> p = interpolation_for(fine, recipe);
  if (!p) return {};

  GalerkinPlan plan;
  const SplitCsr r = transposed(*p);
  SplitMatrix<S> interpolation = SplitMatrix<S>::of(*p);
  std::optional<SplitCsr> right =
      product_within(fill_limit(a.total_entries()), a, std::move(*p), runs, &plan.right);
  if (!right) return {};
  std::optional<SplitCsr> whole = product_within(room, r, std::move(*right), runs, &plan.whole);
  if (!whole) return {};
  transfer = {std::move(interpolation), SplitMatrix<S>::of(r)};
  plans_.push_back(std::move(plan));
  return coarse_draft(fine, r, std::move(*whole));
}

template <class S>
void Hierarchy<S>::refresh(Draft finest, const Settings& settings) {
  settings_ = settings;
  Draft draft = std::move(finest);
  for (std::size_t depth = 0;; ++depth) {
    Level<S>& level = cycle.levels[depth];
    if (depth > 0 || !borrows_finest_) level.a->replace_values(draft.a, settings.scale);
    level.weights = smoother_weights(draft);
    if (!level.transfer) return invert(draft);
    const GalerkinPlan& plan = plans_[depth];
    SplitCsr right = product_again(plan.right, draft.a, level.transfer->p.entries());
    const SplitCsr r = level.transfer->r.entries();
    draft = coarse_draft(draft, r, product_again(plan.whole, r, std::move(right)));
  }
}

template <class S>
DeviceVec<S> Hierarchy<S>::smoother_weights(const Draft& draft) const {
  const Entries& a = draft.a.local;
  auto roots = DeviceVec<double>::uninitialized(a.rows(), a.device());
  auto weights = DeviceVec<double>::uninitialized(a.rows(), a.device());
  for_each_index(a.device(), a.rows(),
                 skeleton::InvertRoots{draft.diagonal.data(), draft.magnitudes.data(),
                                       settings_.tolerance, roots.data()});
  for_each_row(*a.pattern(), skeleton::FindSmootherWeights{rows_of(a), draft.diagonal.data(),
                                                           roots.data(), weights.data()});
  return converted<S, double>(draft.a.rows->own(weights.view()), 1 / settings_.scale);
}

/// One thread of the host is far quicker at this than one of a GPU.
template <class S>
void Hierarchy<S>::invert(const Draft& last) {
  const std::size_t rows = last.a.rows->count();
  if (rows == 0 || last.a.total_rows() > most_inverted_rows) return;
  const BlockInverses found = BlockInverses::of<skeleton::InvertBlocksOf<most_inverted_rows>>(
      Entries(last.a.local.to_host(), Device::cpu()), int(rows),
      DeviceVec<double>(last.magnitudes, Device::cpu()).view(), settings_.tolerance * double(rows));
  const DeviceVec<double> scaled = converted<double, double>(found.inverses, 1 / settings_.scale);
  cycle.inverse = {found.size, DeviceVec<double>(scaled, last.a.device())};
}

template class Hierarchy<float>;
template class Hierarchy<double>;

}  // namespace kiln::detail::multigrid
