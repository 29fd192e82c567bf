// Eigen's sparse product. It is built for each instruction set, each time in another namespace.
#include <Eigen/SparseCore>

#include "bench/peers/peers.hpp"
#include "kernels/target.hpp"

namespace kiln::bench::peers {
namespace {

template <class T>
void multiply(const SparseProblem& p) {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
      p.rows, p.cols, p.nnz, p.offsets, p.columns, static_cast<const T*>(p.values));
  Eigen::Map<Vector>(static_cast<T*>(p.y), p.rows).noalias() =
      matrix * Eigen::Map<const Vector>(static_cast<const T*>(p.x), p.cols);
}

}  // namespace

void KILN_ENTRY(eigen_product)(const SparseProblem& p) {
  p.type == Type::f32 ? multiply<float>(p) : multiply<double>(p);
}

}  // namespace kiln::bench::peers
