// PETSc's product and CG, on its general formats: AIJ, which finds equal rows by itself, and SELL.
#include "bench/mpi/case.hpp"

#if KILN_PEER_PETSC
#include <petscksp.h>
#endif

namespace kiln::bench {

#if KILN_PEER_PETSC
namespace {

void must(PetscErrorCode code) {
  if (code != 0) MPI_Abort(MPI_COMM_WORLD, 1);  // PETSc has said why.
}

class Petsc {
 public:
  Petsc(const mpi::SparseMatrix<double>& matrix, const std::vector<double>& x, MatType type) {
    const mpi::CsrRows<double> rows = matrix.to_host();
    const std::vector<PetscInt> offsets(rows.row_offsets.begin(), rows.row_offsets.end());
    const std::vector<PetscInt> columns(rows.columns.begin(), rows.columns.end());
    must(MatCreate(MPI_COMM_WORLD, &given_));
    must(MatSetSizes(given_, matrix.local_rows(), matrix.local_cols(), matrix.rows(),
                     matrix.cols()));
    must(MatSetType(given_, MATAIJ));
    must(MatSeqAIJSetPreallocationCSR(given_, offsets.data(), columns.data(), rows.values.data()));
    must(MatMPIAIJSetPreallocationCSR(given_, offsets.data(), columns.data(), rows.values.data()));
    must(MatConvert(given_, type, MAT_INITIAL_MATRIX, &matrix_));
    must(MatCreateVecs(matrix_, &in_, &out_));
    double* elements = nullptr;
    must(VecGetArray(in_, &elements));
    std::ranges::copy(x, elements);
    must(VecRestoreArray(in_, &elements));

    PC preconditioner = nullptr;
    must(KSPCreate(MPI_COMM_WORLD, &solver_));
    must(KSPSetOperators(solver_, matrix_, given_));
    must(KSPSetType(solver_, KSPCG));
    must(KSPSetNormType(solver_, KSP_NORM_NATURAL));  // The one that costs no further dot.
    must(KSPGetPC(solver_, &preconditioner));
    must(PCSetType(preconditioner, PCJACOBI));
  }
  Petsc(const Petsc&) = delete;
  Petsc& operator=(const Petsc&) = delete;
  ~Petsc() {
    KSPDestroy(&solver_);
    VecDestroy(&in_);
    VecDestroy(&out_);
    MatDestroy(&matrix_);
    MatDestroy(&given_);
  }

  void multiply() { must(MatMult(matrix_, in_, out_)); }

  void solve(int iterations) {
    must(KSPSetTolerances(solver_, 0, 0, PETSC_DEFAULT, iterations));
    must(KSPSolve(solver_, in_, out_));
  }

  std::vector<double> result() const {
    PetscInt size = 0;
    const double* elements = nullptr;
    must(VecGetLocalSize(out_, &size));
    must(VecGetArrayRead(out_, &elements));
    std::vector<double> copy(elements, elements + size);
    must(VecRestoreArrayRead(out_, &elements));
    return copy;
  }

 private:
  Mat given_ = nullptr;  ///< For the diagonal, which a converted SELL matrix cannot give.
  Mat matrix_ = nullptr;
  Vec in_ = nullptr;
  Vec out_ = nullptr;
  KSP solver_ = nullptr;
};

}  // namespace

std::vector<Contender> petsc_contenders(const mpi::SparseMatrix<double>& matrix,
                                        const std::vector<double>& x) {
  if (std::max({matrix.nnz(), matrix.rows(), matrix.cols()}) > std::size_t{PETSC_MAX_INT})
    return {};
  must(PetscInitializeNoArguments());
  const std::shared_ptr<void> library(nullptr, [](void*) { PetscFinalize(); });
  std::vector<Contender> all;
  for (const auto& [name, type] :
       {std::pair<const char*, MatType>("PETSc AIJ", MATAIJ), {"PETSc SELL", MATSELL}}) {
    const std::shared_ptr<Petsc> petsc(new Petsc(matrix, x, type),
                                       [library](Petsc* done) { delete done; });
    all.push_back({name, [=] { petsc->multiply(); }, [=](int count) { petsc->solve(count); },
                   [=] { return petsc->result(); }});
  }
  return all;
}
#else
std::vector<Contender> petsc_contenders(const mpi::SparseMatrix<double>& /*matrix*/,
                                        const std::vector<double>& /*x*/) {
  return {};
}
#endif

}  // namespace kiln::bench
