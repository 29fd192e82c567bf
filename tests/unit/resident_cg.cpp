// CG in one launch, beside the rows that run where the driver refuses that launch.
#include "tests/driver/lesser_gpu.hpp"
#include "tests/unit/solver_support.hpp"

namespace kiln::test {
namespace {

struct WithoutResidentCg {
  WithoutResidentCg() { lesser_gpu().cooperates = false; }
  ~WithoutResidentCg() { lesser_gpu().cooperates = true; }
};

}  // namespace

GPU_TEST("CG in one launch agrees with the rows, in every layout and up to the chip's size") {
  for (const int side : {1, 40, 300, 500}) {
    const auto csr = diffusion(side);
    const auto b = noise<double>(csr.rows, 1);
    const SolveOptions options{.rtol = 1e-9, .preconditioner = jacobi};
    const auto by_rows = (WithoutResidentCg(), solved(device, cg, csr, b, options));
    for (const Format format : {Format::csr, Format::hll}) {
      const auto result = solved(device, cg, csr, b, options, {format});
      CHECK((result.iterations == by_rows.iterations && result.true_residual < 1e-9));
      if (side == 40) CHECK(result.x != by_rows.x);  // Or it has not run.
    }
  }
  const WithoutResidentCg without;
  check_convergence<float>(device, 1e-4);
}

GPU_TEST("CG leaves to the rows a matrix whose columns do not fit the chip") {
  constexpr std::size_t n = 1 << 17;
  auto csr = make(
      n, n, [](auto) { return 16; },
      [](auto r, auto k) { return k == 0 ? r : r ^ (1 + scramble(k) % (n - 1)); });
  csr.values = tabulate<double>(csr.nnz(), [](auto e) { return e % 16 == 0 ? 16 : -1; });
  CHECK(solved(device, cg, csr, noise<double>(n), {}).true_residual < 1e-5);
}

}  // namespace kiln::test
