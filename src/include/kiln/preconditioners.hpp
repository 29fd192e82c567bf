// Preconditioners as objects, to inspect, to share between solvers, or to use in a method of your
// own. Each borrows its matrix, and is set up at once. See docs/preconditioners.md.
#pragma once

#include <iosfwd>
#include <kiln/operator.hpp>
#include <memory>

namespace kiln {

enum class Coarsening : std::uint8_t {
  automatic,    ///< Aggregation for a system of equations, and else one of the other two.
  classical,    ///< PMIS, with extended+e interpolation.
  aggregation,  ///< Smoothed aggregation.
  mixed,        ///< Aggregation for the finest level, and classical below it.
};

struct MultigridOptions {
  /// Vectors that the matrix takes nearly to zero, such as the motions of a rigid body.
  Vectors near_nullspace{};
  Coarsening coarsening = Coarsening::automatic;
  int block_size = 0;  ///< The adjacent unknowns of one node. With 0 it is found from the matrix.
  bool float_levels = true;  ///< Let the levels of a double matrix be float, if that is safe.
};

struct MultigridLevel {
  std::size_t rows;
  std::size_t entries;
  int ranks = 1;  ///< That have rows of it.
  /// The most that one rank sends in a cycle, for this level and for the way to the next and back.
  std::size_t messages = 0;
  std::size_t bytes = 0;
};

namespace detail {

/// The part of a preconditioner that is built from the entries.
template <class T>
class Factors;
template <class T>
class SplitMatrix;
struct Block;

/// What the preconditioners of a SparseMatrix share: they notice its new values.
template <class T>
class KILN_API MatrixPreconditioner : public Operator<T> {
 public:
  MatrixPreconditioner(MatrixPreconditioner&& other) noexcept;
  MatrixPreconditioner& operator=(MatrixPreconditioner&& other) noexcept;
  ~MatrixPreconditioner() override;

  void apply(Queue& queue, View<const T> r, View<T> z) override;
  /// Costs one product if the values are as they were, and else a numeric set-up.
  void update() override;
  bool is_recordable() const override;
  std::int64_t revision() const override { return revision_; }

 protected:
  explicit MatrixPreconditioner(std::shared_ptr<SplitMatrix<T>> matrix);
  Factors<T>& factors() const;
  void set_factors(std::unique_ptr<Factors<T>> factors);
  /// Throws if it is gone.
  const std::shared_ptr<SplitMatrix<T>>& matrix() const;

 private:
  std::shared_ptr<SplitMatrix<T>> matrix_;
  std::uint64_t fingerprint_;
  std::int64_t revision_ = 0;
  std::unique_ptr<Factors<T>> factors_;
};

}  // namespace detail

/// One V-cycle of algebraic multigrid. For a symmetric definite matrix it is symmetric and
/// definite.
template <class T>
class KILN_API Multigrid : public detail::MatrixPreconditioner<T> {
 public:
  explicit Multigrid(const SparseMatrix<T>& matrix, const MultigridOptions& options = {})
      : Multigrid(Argument(matrix), options) {}
  explicit Multigrid(const SparseMatrix<T>&&, const MultigridOptions& = {}) = delete;
  Multigrid(const Argument& matrix, const MultigridOptions& options);
  Multigrid(const std::shared_ptr<detail::SplitMatrix<T>>& matrix, const MultigridOptions& options);

  /// `update` keeps the coarse grids and the interpolation. This chooses them anew.
  void rebuild();
  /// Whether they were chosen for other values than the present ones.
  bool is_stale() const;
  /// Rebuilds it with levels of T. False if they were so already.
  bool widen();

  std::vector<MultigridLevel> levels() const;
  Coarsening coarsening() const;
  /// A table of the levels.
  std::string describe() const;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Multigrid& multigrid) {
    return out << multigrid.describe();
  }

 private:
  MultigridOptions options_;
  std::shared_ptr<const detail::Block> modes_;
};

struct IluOptions {
  /// For CG and MINRES: strengthen the diagonal until every pivot has the sign of its entry.
  bool is_definite = false;
};

/// The incomplete factorisation ILU(0), in the matrix's own order of rows.
template <class T>
class KILN_API Ilu : public detail::MatrixPreconditioner<T> {
 public:
  explicit Ilu(const SparseMatrix<T>& matrix, const IluOptions& options = {})
      : Ilu(Argument(matrix), options) {}
  explicit Ilu(const SparseMatrix<T>&&, const IluOptions& = {}) = delete;
  Ilu(const Argument& matrix, const IluOptions& options);
};

/// The inverses of the blocks on the diagonal, of up to 32 rows. With a size of 0 a block is one
/// node, if the matrix has nodes of several unknowns, and else four rows.
template <class T>
class KILN_API BlockJacobi : public detail::MatrixPreconditioner<T> {
 public:
  explicit BlockJacobi(const SparseMatrix<T>& matrix, int block_size = 0)
      : BlockJacobi(Argument(matrix), block_size) {}
  explicit BlockJacobi(const SparseMatrix<T>&&, int = 0) = delete;
  BlockJacobi(const Argument& matrix, int block_size);
};

}  // namespace kiln
