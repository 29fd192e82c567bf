// Builds the levels of multigrid. Each coarse matrix is the Galerkin product Pᵀ A P, formed in
// double whatever the levels hold: in float, rounding would hide its least eigenvalues.
//
// All of it is collective. The levels do not depend on how many ranks share them.
#pragma once

#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/cycle.hpp"

namespace kiln::detail::multigrid {

/// A level's matrix while it is being set up.
struct Draft {
  /// Without magnitudes it is the finest.
  explicit Draft(SplitCsr matrix, std::optional<DeviceVec<double>> own_magnitudes = {});

  SplitCsr a;  ///< The two arrays are of its one window.
  DeviceVec<double> diagonal;
  DeviceVec<double> magnitudes;  ///< See `CoarsenMagnitudes`.
};

struct Recipe {
  Coarsening coarsening;  ///< Not automatic.
  Modes modes{{}, 1, 1};
};

template <class S>
class Hierarchy {
 public:
  struct Settings {
    double scale;      ///< The levels hold the matrices times this.
    double tolerance;  ///< The share of its magnitude below which an entry is mere rounding.
  };

  /// If `lent` is set, it equals the finest matrix times the scale, and the cycle makes no copy.
  Hierarchy(Draft finest, SharedMatrix<S> lent, Recipe recipe, const Settings& settings);

  /// Forms the levels again for new values in the same places, with the same interpolation.
  void refresh(Draft finest, const Settings& settings);

  Cycle<S> cycle;

 private:
  struct GalerkinPlan {
    KnownProduct right;  ///< A P.
    KnownProduct whole;
  };

  std::optional<SplitCsr> interpolation_for(const Draft& fine, Recipe& recipe) const;
  std::optional<Draft> coarsen(const Draft& fine, Recipe& recipe, std::size_t room,
                               std::optional<typename Level<S>::Transfer>& transfer);
  DeviceVec<S> smoother_weights(const Draft& draft) const;
  void invert(const Draft& last);

  Settings settings_;
  bool borrows_finest_;
  std::vector<GalerkinPlan> plans_;
};

}  // namespace kiln::detail::multigrid
