// Eigen's sums, sparse products and CG. They are built for each instruction set, each time in
// another namespace.
#include <Eigen/IterativeLinearSolvers>

#include "bench/peers/peers.hpp"
#include "kernels/target.hpp"

namespace kiln::bench::peers {
namespace {

template <class T>
using Sparse = Eigen::SparseMatrix<T, Eigen::RowMajor>;

template <class T>
Eigen::Map<const Sparse<T>> matrix_of(const SparseProblem& p) {
  return Eigen::Map<const Sparse<T>>(p.rows, p.cols, p.nnz, p.offsets, p.columns,
                                     static_cast<const T*>(p.values));
}

template <class Dense, class T = typename Dense::Scalar>
void multiply(const SparseProblem& p, int columns = 1) {
  Eigen::Map<Dense>(static_cast<T*>(p.y), p.rows, columns).noalias() =
      matrix_of<T>(p) * Eigen::Map<const Dense>(static_cast<const T*>(p.x), p.cols, columns);
}

/// Eigen sums on one thread, so each thread gets a part of a long vector.
template <class T>
void sum(const DenseProblem& p) {
  const Eigen::Map<const Eigen::VectorX<T>> terms(static_cast<const T*>(p.inputs[0]), p.n);
  const Eigen::Index parts = p.n < 1 << 16 ? 1 : Eigen::nbThreads();
  T total = 0;
  if (parts == 1) {
    total = terms.sum();
  } else {
#pragma omp parallel for reduction(+ : total)
    for (Eigen::Index k = 0; k < parts; ++k) {
      const Eigen::Index first = terms.size() * k / parts;
      total += terms.segment(first, terms.size() * (k + 1) / parts - first).sum();
    }
  }
  *static_cast<T*>(p.result) = total;
}

template <class T>
using Block = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace

void KILN_ENTRY(eigen_sum)(const DenseProblem& p, Type type) {
  (type == Type::f32   ? sum<float>
   : type == Type::f64 ? sum<double>
   : type == Type::u32 ? sum<std::uint32_t>
                       : sum<std::uint64_t>)(p);
}

void KILN_ENTRY(eigen_product)(const SparseProblem& p) {
  p.type == Type::f32 ? multiply<Eigen::VectorXf>(p) : multiply<Eigen::VectorXd>(p);
}

void KILN_ENTRY(eigen_block_product)(const SparseProblem& p, int columns) {
  p.type == Type::f32 ? multiply<Block<float>>(p, columns) : multiply<Block<double>>(p, columns);
}

/// With both triangles, it multiplies on all threads.
void KILN_ENTRY(eigen_cg)(const SolverProblem& p, int iterations) {
  const auto matrix = matrix_of<double>(p.product);
  Eigen::ConjugateGradient<Sparse<double>, Eigen::Lower | Eigen::Upper> solver(matrix);
  solver.setTolerance(0).setMaxIterations(iterations);
  Eigen::Map<Eigen::VectorXd>(p.x, matrix.rows()) =
      solver.solve(Eigen::Map<const Eigen::VectorXd>(p.b, matrix.rows()));
}

}  // namespace kiln::bench::peers
