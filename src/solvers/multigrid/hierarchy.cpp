#include "solvers/multigrid/hierarchy.hpp"

#include "kiln_internal_patterns.hpp"
#include "solvers/multigrid/level_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {
namespace {

/// A layout that suits the few dozen products of a solve.
template <class S>
SparseMatrix<S> for_cycle(const Entries& a, double scale) {
  const bool is_large = a.nnz() >= least_laid_out(a.device() != Device::cpu());
  return SparseMatrix<S>(
      layout_of<S>({a.pattern(), converted<S>(a.values(), scale)}, is_large ? 10 : 0));
}

Draft coarse_draft(const Draft& fine, const Entries& r, Entries product) {
  auto magnitudes = DeviceVec<double>::uninitialized(r.rows(), r.device());
  for_each_row(*r.pattern(),
               skeleton::CoarsenMagnitudes{rows_of(r), fine.magnitudes.data(), magnitudes.data()});
  return Draft(std::move(product), std::move(magnitudes));
}

}  // namespace

Draft::Draft(Entries matrix, DeviceVec<double> given_magnitudes)
    : a(std::move(matrix)),
      diagonal(DeviceVec<double>::uninitialized(a.rows(), a.device())),
      magnitudes(std::move(given_magnitudes)) {
  for_each_index(a.device(), a.rows(), skeleton::TakeDiagonal{rows_of(a), diagonal.data()}, 64);
  if (magnitudes.empty()) magnitudes = kiln_internal::magnitudes(diagonal);
}

template <class S>
Hierarchy<S>::Hierarchy(Draft finest, const Argument* lent, Recipe recipe, const Settings& settings)
    : settings_(settings) {
  std::size_t room = fill_limit(finest.a.nnz());
  for (std::optional<Draft> draft = std::move(finest); draft;) {
    room -= draft->a.nnz();
    std::optional<typename Level<S>::Transfer> transfer;
    std::optional<Draft> next = coarsen(*draft, recipe, room, transfer);
    std::optional<SparseMatrix<S>> own;
    if (lent == nullptr || !cycle.levels.empty()) own = for_cycle<S>(draft->a, settings.scale);
    cycle.levels.emplace_back(own ? Argument(*own) : *lent, smoother_weights(*draft));
    cycle.levels.back().own = std::move(own);
    cycle.levels.back().transfer = std::move(transfer);
    if (!next) invert(*draft);
    draft = std::move(next);
  }
}

template <class S>
std::optional<Entries> Hierarchy<S>::interpolation_for(const Draft& fine, Recipe& recipe) const {
  const bool aggregates = recipe.coarsening == Coarsening::aggregation ||
                          (recipe.coarsening == Coarsening::mixed && cycle.levels.empty());
  return aggregates ? aggregated_interpolation(fine.a, fine.diagonal, recipe.modes)
                    : classical_interpolation(fine.a, fine.diagonal);
}

/// Gives nothing if this level is to be the last. The next may have `room` entries.
template <class S>
std::optional<Draft> Hierarchy<S>::coarsen(const Draft& fine, Recipe& recipe, std::size_t room,
                                           std::optional<typename Level<S>::Transfer>& transfer) {
  const Entries& a = fine.a;
  if (a.rows() <= most_inverted_rows || cycle.levels.size() + 1 == most_levels) return {};
  const Runs runs = recipe.modes.runs();
  std::optional<Entries> p = interpolation_for(fine, recipe);
  if (!p || p->cols() == 0 || double(p->cols()) > most_kept_rows * double(a.rows())) return {};

  GalerkinPlan plan;
  const auto hand_over = [](const Entries& matrix, Arrays& arrays) {
    DeviceCsr<S> narrow(matrix.pattern(), converted<S>(matrix.values()));
    arrays = {narrow.pattern(), narrow.values()};
    return SparseMatrix<S>(layout_of<S>(std::move(narrow), 0));
  };
  const Entries r = p->transposed();
  std::optional<Entries> right = product_of_runs(fill_limit(a.nnz()), a, *p, runs, plan.right);
  if (!right) return {};
  SparseMatrix<S> interpolation = hand_over(*p, plan.p);
  p.reset();
  std::optional<Entries> whole = product_of_runs(room, r, *right, runs, plan.whole);
  if (!whole) return {};
  right.reset();
  transfer = {std::move(interpolation), hand_over(r, plan.r)};
  plans_.push_back(std::move(plan));
  return coarse_draft(fine, r, std::move(*whole));
}

template <class S>
void Hierarchy<S>::refresh(Draft finest, const Settings& settings) {
  settings_ = settings;
  Draft draft = std::move(finest);
  for (std::size_t depth = 0;; ++depth) {
    Level<S>& level = cycle.levels[depth];
    if (level.own)
      level.own->replace_values(converted<S, double>(draft.a.values(), settings.scale));
    level.weights = smoother_weights(draft);
    if (!level.transfer) return invert(draft);
    const GalerkinPlan& plan = plans_[depth];
    const Entries right = product_again(plan.right, draft.a, plan.p.widened());
    const Entries r = plan.r.widened();
    draft = coarse_draft(draft, r, product_again(plan.whole, r, right));
  }
}

template <class S>
DeviceVec<S> Hierarchy<S>::smoother_weights(const Draft& draft) const {
  const Entries& a = draft.a;
  auto roots = DeviceVec<double>::uninitialized(a.rows(), a.device());
  auto weights = DeviceVec<double>::uninitialized(a.rows(), a.device());
  for_each_index(a.device(), a.rows(),
                 skeleton::InvertRoots{draft.diagonal.data(), draft.magnitudes.data(),
                                       settings_.tolerance, roots.data()});
  for_each_row(*a.pattern(), skeleton::FindSmootherWeights{rows_of(a), draft.diagonal.data(),
                                                           roots.data(), weights.data()});
  return converted<S, double>(weights, 1 / settings_.scale);
}

/// One thread of the host is far quicker at this than one of a GPU.
template <class S>
void Hierarchy<S>::invert(const Draft& last) {
  const std::size_t rows = last.a.rows();
  if (rows == 0 || rows > most_inverted_rows) return;
  const BlockInverses found = BlockInverses::of<skeleton::InvertBlocksOf<most_inverted_rows>>(
      Entries(last.a.to_host(), Device::cpu()), int(rows),
      DeviceVec<double>(last.magnitudes, Device::cpu()).view(), settings_.tolerance * double(rows));
  const DeviceVec<double> scaled = converted<double, double>(found.inverses, 1 / settings_.scale);
  cycle.inverse = {found.size, DeviceVec<double>(scaled, last.a.device())};
}

template class Hierarchy<float>;
template class Hierarchy<double>;

}  // namespace kiln::detail::multigrid
