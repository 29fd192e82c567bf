// Multigrid as a preconditioner: it picks the coarsening and the type of the levels.
#include <cmath>
#include <iomanip>
#include <sstream>

#include "kiln_internal_patterns.hpp"
#include "ranks/reducer.hpp"
#include "solvers/multigrid/hierarchy.hpp"
#include "solvers/multigrid/level_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln {
namespace {

using namespace detail;
using namespace detail::multigrid;

constexpr int most_modes = 32;

/// The row `signs_and_range`, of all ranks' elements.
auto range_of(Ranks& ranks, View<const double> own) {
  auto range = kiln_internal::signs_and_range(own);
  fold_each<Fold::sum>(ranks, range.positive, range.negative);
  fold_each<Fold::min>(ranks, range.least);
  fold_each<Fold::max>(ranks, range.most);
  return range;
}

/// The matrix that the hierarchy is built for, and the range of its diagonal.
struct Finest {
  explicit Finest(SplitCsr matrix) : draft(std::move(matrix)) {
    const SplitCsr& a = draft.a;
    const auto diagonal_range = [&] {
      return range_of(a.ranks(), a.rows->own(draft.diagonal.view()));
    };
    auto range = diagonal_range();
    if (std::size_t(std::max(range.positive, range.negative)) < a.total_rows()) {
      const double sign = range.positive >= range.negative ? 1 : -1;
      draft = Draft(
          a.with(build_rows(a.pattern(), a.cols->size(),
                            skeleton::DecoupleConstraints{rows_of(a.local), a.rows->on_device(),
                                                          draft.diagonal.data(), sign})));
      range = diagonal_range();
      has_constraints = true;
    }
    fits_float = range.most > 0 && range.most <= widest_float_range * range.least;
    if (fits_float) scale = std::ldexp(1.0, -std::clamp(std::ilogb(range.most), -1000, 1000));
  }

  Draft draft;
  bool has_constraints = false;
  bool fits_float;
  double scale = 1;  ///< It brings the largest of the diagonal to about 1.
};

Recipe recipe_for(const Draft& finest, const Block& given, const MultigridOptions& options) {
  const SplitCsr& a = finest.a;
  if (a.total_rows() == 0) return {Coarsening::classical};
  if (options.coarsening == Coarsening::classical || options.coarsening == Coarsening::mixed)
    return {options.coarsening};
  const int count = given.count;
  int node_size = options.block_size > 0 ? options.block_size : node_size_of(a);
  // A rigid body has three motions in the plane, and six in space.
  if (const int axes = count / 3 + 1; options.block_size == 0 && node_size == 1 &&
                                      (count == 3 || count == 6) && a.total_rows() % axes == 0)
    node_size = axes;
  bool is_constant = count == 0;
  if (count == 1) {
    const auto range = range_of(a.ranks(), given.values);
    is_constant = range.most <= range.least && std::min(range.positive, range.negative) == 0;
  }
  if (!is_constant) return {Coarsening::aggregation, {given.values, count, node_size}};
  if (options.coarsening == Coarsening::automatic && node_size == 1)
    return {suits_aggregation(a, finest.diagonal) ? Coarsening::mixed : Coarsening::classical};
  return {Coarsening::aggregation, constant_modes(*a.rows, node_size)};
}

const char* title_of(Coarsening coarsening) {
  return coarsening == Coarsening::classical ? "Classical multigrid"
         : coarsening == Coarsening::mixed   ? "Classical multigrid below one level of aggregation"
                                             : "Smoothed-aggregation multigrid";
}

template <class T>
class Levels : public Factors<T> {
 public:
  std::vector<MultigridLevel> sizes;
  Type type = type_of<T>;
  Coarsening coarsening = Coarsening::classical;
  bool is_stale = false;
  /// Builds all anew.
  std::function<std::unique_ptr<Levels>(Finest)> build;
};

/// Levels of S, for vectors of T.
template <class T, class S>
class TypedLevels final : public Levels<T> {
 public:
  TypedLevels(const SharedMatrix<T>& matrix, Finest finest, Recipe recipe)
      : ranks_(matrix->ranks()),
        has_constraints_(finest.has_constraints),
        scale_(Same<T, S> ? 1 : finest.scale),
        largest_(1, matrix->device()),
        hierarchy_(std::move(finest.draft), lent(matrix), std::move(recipe), {scale_, tolerance}) {
    this->type = type_of<S>;
    for (const Level<S>& level : hierarchy_.cycle.levels) this->sizes.push_back(level.described());
    if constexpr (Same<T, S>) {  // The caller's vectors take their place.
      hierarchy_.cycle.levels.front().b = {};
      hierarchy_.cycle.levels.front().x = {};
    }
  }

  void apply(Queue& queue, View<const T> r, View<T> z) override {
    Cycle<S>& cycle = hierarchy_.cycle;
    if constexpr (Same<T, S>) {
      cycle.run(queue, 0, r, z);
    } else {
      Level<S>& top = cycle.levels.front();
      kiln_internal::largest_magnitude(queue, r, largest_.at(0));
      reducer_.fold<Fold::max>(ranks_, queue, largest_);
      kiln_internal::narrowed(queue, r, largest_.at(0), top.b);
      cycle.run(queue, 0, top.b, top.x);
      kiln_internal::widened(queue, top.x, largest_.at(0), scale_, z);
    }
  }

  std::unique_ptr<Factors<T>> refresh(SplitCsr a) override {
    Finest finest(std::move(a));
    // Other values may make other rows constraints, and so move the entries.
    if (has_constraints_ || finest.has_constraints || (!Same<T, S> && !finest.fits_float))
      return this->build(std::move(finest));
    scale_ = Same<T, S> ? 1 : finest.scale;
    this->is_stale = true;
    hierarchy_.refresh(std::move(finest.draft), {scale_, tolerance});
    return nullptr;
  }

 private:
  static constexpr double tolerance = Same<T, double> ? 2e-15 : 1e-8;

  SharedMatrix<S> lent(const SharedMatrix<T>& matrix) const {
    if constexpr (Same<T, S>) return has_constraints_ ? nullptr : matrix;
    else return nullptr;
  }

  Ranks& ranks_;
  bool has_constraints_;
  double scale_;
  DeviceVec<double> largest_;
  Reducer reducer_;
  Hierarchy<S> hierarchy_;
};

using SharedModes = std::shared_ptr<const Block>;

template <class T>
std::unique_ptr<Levels<T>> build_levels(const SharedMatrix<T>& matrix, Finest finest,
                                        const MultigridOptions& options, const SharedModes& given) {
  Recipe recipe = recipe_for(finest.draft, *given, options);
  const Coarsening coarsening = recipe.coarsening;
  std::unique_ptr<Levels<T>> levels;
  if (options.float_levels && finest.fits_float && finest.draft.a.total_rows() > most_inverted_rows)
    levels = std::make_unique<TypedLevels<T, float>>(matrix, std::move(finest), std::move(recipe));
  else levels = std::make_unique<TypedLevels<T, T>>(matrix, std::move(finest), std::move(recipe));
  levels->coarsening = coarsening;
  levels->build = [=](Finest next) {
    return build_levels<T>(matrix, std::move(next), options, given);
  };
  return levels;
}

template <class T>
Levels<T>& levels_in(Factors<T>& factors) {
  return static_cast<Levels<T>&>(factors);
}

}  // namespace

template <class T>
Multigrid<T>::Multigrid(const Argument& matrix, const MultigridOptions& options)
    : Multigrid(borrowed_alone<T>(matrix), options) {}

template <class T>
Multigrid<T>::Multigrid(const SharedMatrix<T>& matrix, const MultigridOptions& options)
    : MatrixPreconditioner<T>(matrix),
      options_(options),
      modes_(
          std::make_shared<Block>(checked_block(matrix->ranks(), options.near_nullspace,
                                                "near_nullspace", this->size(), this->device()))) {
  if (modes_->count > most_modes)
    fail("'near_nullspace' has ", modes_->count, " vectors; give at most ", most_modes);
  const int node_size = options.block_size;
  const std::int64_t rows = matrix->rows().total();
  if (node_size < 0 || node_size > most_modes || (node_size > 0 && rows % node_size != 0))
    fail("block_size is ", node_size, "; give 0, or a divisor of the ", rows, " rows up to ",
         most_modes);
  require_same(matrix->ranks(), "multigrid's options",
               text_of("coarsening ", int(options.coarsening), ", block_size ", node_size,
                       ", float_levels ", int(options.float_levels)));
  rebuild();
}

template <class T>
void Multigrid<T>::rebuild() {
  const SharedMatrix<T>& matrix = this->matrix();
  matrix->ranks().together([&] {
    auto levels = build_levels<T>(matrix, Finest(matrix->entries()), options_, modes_);
    matrix->ranks().agree();  // All ranks take the new levels, or none does.
    this->set_factors(std::move(levels));
  });
}

template <class T>
bool Multigrid<T>::is_stale() const {
  return levels_in(this->factors()).is_stale;
}

template <class T>
bool Multigrid<T>::widen() {
  if (levels_in(this->factors()).type == type_of<T>) return false;
  options_.float_levels = false;
  rebuild();
  return true;
}

template <class T>
std::vector<MultigridLevel> Multigrid<T>::levels() const {
  return levels_in(this->factors()).sizes;
}

template <class T>
Coarsening Multigrid<T>::coarsening() const {
  return levels_in(this->factors()).coarsening;
}

template <class T>
std::string Multigrid<T>::describe() const {
  const std::vector<MultigridLevel> all = levels();
  std::ostringstream text;
  const bool is_split = all.front().ranks > 1;
  text << title_of(coarsening()) << ", with levels of " << name_of(levels_in(this->factors()).type)
       << "\nlevel        rows       entries"
       << (is_split ? "  ranks  messages       bytes\n" : "\n");
  double entries = 0;
  for (std::size_t depth = 0; depth < all.size(); ++depth) {
    const MultigridLevel& level = all[depth];
    text << std::setw(5) << depth << std::setw(12) << level.rows << std::setw(14) << level.entries;
    if (is_split)
      text << std::setw(7) << level.ranks << std::setw(10) << level.messages << std::setw(12)
           << level.bytes;
    text << '\n';
    entries += double(level.entries);
  }
  text << "All levels have " << std::fixed << std::setprecision(2)
       << (entries > 0 ? entries / double(all.front().entries) : 1)
       << " times the entries of the first.\n";
  return text.str();
}

template class Multigrid<float>;
template class Multigrid<double>;

}  // namespace kiln
