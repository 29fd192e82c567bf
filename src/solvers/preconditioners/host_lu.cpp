// The one file that sees Eigen. Its namespace is renamed, so that the linker cannot mix these
// functions with those of a program's own Eigen, which other flags may have built.
#include "solvers/preconditioners/host_lu.hpp"

#define Eigen kiln_eigen
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/SparseLU>
#include <memory>

namespace kiln::detail {

HostSolve factored(CsrMatrix<double> a) {
  using Vector = Eigen::VectorXd;
  const auto n = Eigen::Index(a.rows);
  // Pivots are chosen among rows of like size.
  Vector scales(n);
  for (Eigen::Index i = 0; i < n; ++i) {
    Eigen::Map<Vector> row(a.values.data() + a.row_offsets[i],
                           a.row_offsets[i + 1] - a.row_offsets[i]);
    if (row.size() == 0 || row.isZero(0)) return {};
    scales[i] = 1 / row.cwiseAbs().maxCoeff();
    row *= scales[i];
  }
  const std::vector<int> offsets(a.row_offsets.begin(), a.row_offsets.end());
  const Eigen::SparseMatrix<double> by_columns =
      Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
          n, n, Eigen::Index(a.nnz()), offsets.data(), a.columns.data(), a.values.data());
  const auto lu = std::make_shared<Eigen::SparseLU<Eigen::SparseMatrix<double>>>(by_columns);
  if (lu->info() != Eigen::Success) return {};
  return [lu, scales](std::span<double> b) {
    Eigen::Map<Vector> given(b.data(), scales.size());
    given = Vector(lu->solve(Vector(scales.cwiseProduct(given))));
  };
}

}  // namespace kiln::detail
