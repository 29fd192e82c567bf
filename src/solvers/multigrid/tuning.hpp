// The numbers that shape a hierarchy.
#pragma once

#include <array>
#include <cstddef>

namespace kiln::detail::multigrid {

/// The smoother's step lengths, before the coarse grid and again after it. They are the inverses
/// of a polynomial's roots, which lie in the upper part of the spectrum of l1-Jacobi.
inline constexpr std::array smoother_steps{1.2, 3.0};

/// In classical coarsening, a coupling is strong from this share of its row's strongest.
constexpr double least_classical_strength = 0.25;
/// A coupling needs this greater share in a contested row: one with a large off-diagonal entry of
/// the diagonal's sign. Finite elements give such rows under anisotropy. There a node's coupling
/// across an element's corner passes the lesser share, though the error is not smooth that way.
constexpr double least_contested_strength = 0.6;
constexpr int most_weights_per_row = 3;

/// The same for aggregation, of single unknowns and of nodes of several.
constexpr double least_scalar_strength = 0.3;
constexpr double least_node_strength = 0.1;
/// The weights of the Jacobi step that smooths its interpolation, over the spectral radius. That of
/// single unknowns is greater, since it has only a bound for the radius.
constexpr double scalar_damping = 1.5;
constexpr double node_damping = 4.0 / 3;
constexpr int power_steps = 6;

/// From so many entries on, a level repays the choice of a layout within one solve.
constexpr std::size_t least_laid_out(bool on_gpu) { return on_gpu ? 3'000'000 : 10'000; }

/// A coarse level moves to fewer ranks once each would have fewer rows than this. Both are
/// estimates of where messages begin to cost more than the work; neither has been tuned.
constexpr std::size_t least_rows_of_a_rank(bool on_gpu) { return on_gpu ? 4000 : 200; }

/// A level of at most so many rows is inverted, on the host.
constexpr int most_inverted_rows = 72;
static_assert(most_inverted_rows < least_rows_of_a_rank(false), "one rank must hold all of it");
constexpr std::size_t most_levels = 30;
/// Coarsening has stalled if it keeps more than this share of the rows.
constexpr double most_kept_rows = 0.85;
/// It also ends before all levels together, or one product on the way, have more entries than this.
/// Power-law graphs would fill in without bound.
constexpr std::size_t fill_limit(std::size_t entries) { return 4 * entries + 20'000; }
/// Float levels may have a diagonal whose entries differ by this factor.
constexpr double widest_float_range = 1e7;

}  // namespace kiln::detail::multigrid
