// In each case one rank fails. All must throw, and be fit for the next call.
#include "tests/mpi/support.hpp"

namespace kiln::test {
namespace {

std::string from_last(const std::string& words) {
  return "rank " + std::to_string(world().size - 1) + ": " + words;
}

/// Runs `work` again and again. Each time a later allocation fails, on the first rank or the last.
template <class Work>
void fail_allocations(long stride, Work work) {
  for (const int victim : {0, world().size - 1}) {
    int failures = 0;
    for (long count = 1, left = 0; left == 0; count += stride) {
      allocations_left = world().rank == victim ? count : 0;
      int threw = 0;
      try {
        work();
      } catch (const Error&) {
        threw = 1;
      }
      left = mpi::all_reduce<Fold::max>(MPI_COMM_WORLD, std::exchange(allocations_left, 0));
      CHECK(mpi::all_reduce<Fold::sum>(MPI_COMM_WORLD, threw) == threw * world().size);
      failures += threw;
    }
    CHECK(failures > 10);
  }
}

}  // namespace

DEVICE_TEST("a wrong argument on one rank throws on all") {
  const auto csr = diffusion(6);
  const bool errs = world().is_last();
  const auto build_after = [&](auto spoil) {
    auto own = own_rows(csr);
    if (errs) spoil(own);
    return mpi::SparseMatrix<double>(MPI_COMM_WORLD, own, {}, device);
  };
  CHECK_ERROR(from_last("the column of entry 0"), build_after([](auto& a) { a.columns[0] = 36; }));
  CHECK_ERROR(from_last("bad CSR row offsets"), build_after([](auto& a) { ++a.row_offsets[0]; }));
  CHECK_ERROR(from_last("the row offsets are"), build_after([](auto& a) { a.row_offsets = {}; }));
  CHECK_ERROR("must be equal", build_after([](auto& a) { a.values.pop_back(); }));
  CHECK_ERROR(from_last("there is no kernel for hack size"),
              mpi::SparseMatrix<double>(MPI_COMM_WORLD, own_rows(csr), {.hack_size = errs ? 3 : 0},
                                        device));

  const auto matrix = split(csr, device);
  const DeviceVec<double> b(matrix.local_rows(), 1.0, device);
  DeviceVec<double> x = b;
  DeviceVec<double> longer(b.size() + (errs ? 1 : 0), device);
  Queue queue(device);
  CHECK_ERROR(from_last("spmv: 'x' has"), mpi::spmv(matrix, longer));
  CHECK_ERROR("overlaps", mpi::spmv(queue, matrix, errs ? x : b, x));
  CHECK_ERROR(from_last("solve: 'x' has"), mpi::cg(matrix, b, longer));
  CHECK_ERROR("square", mpi::Solver<double>(SolveMethod::cg,
                                            split(CsrMatrix<double>{0, 1, {0}, {}, {}}, device)));
  CHECK_ERROR("MPI_COMM_NULL", mpi::device_of_rank(MPI_COMM_NULL));
  if (world().size > 1) {
    constexpr const char* differs = "must be the same on all ranks";
    CHECK_ERROR(differs, build_after([](auto& a) { ++a.cols; }));
    CHECK_ERROR(differs, mpi::cg(matrix, b, x, {.rtol = errs ? 1e-5 : 1.0000001e-5}));
    CHECK_ERROR(differs, mpi::all_reduce<Fold::sum>(MPI_COMM_WORLD, x.subview(0, errs ? 1 : 0)));
    CHECK_ERROR(differs, mpi::read_matrix_market<double>(MPI_COMM_WORLD, errs ? "a" : "b"));
  }
  check_product(matrix, csr);
}

DEVICE_TEST("a preconditioner that throws on one rank ends the solve on all") {
  const auto csr = diffusion(12);
  const auto matrix = split(csr, device);
  const DeviceVec<double> b(matrix.local_rows(), 1.0, device);
  for (const bool talks : {false, true}) {
    int calls = 0;
    const auto failing = [&](Queue& queue, View<const double> r, View<double> z) {
      if (++calls == 3 && world().is_last()) (void)DeviceVec<double>(1ULL << 50, Device::cpu());
      if (talks) mpi::spmv(queue, matrix, r, z);
      else z.copy_from(queue, r);
    };
    DeviceVec<double> x(b.size(), device);
    CHECK_ERROR(from_last("cannot allocate"), mpi::gmres(matrix, b, x, {}, failing));
  }
  check_product(matrix, csr);
}

TEST_CASE("whichever allocation fails on one rank, all throw") {
  const SharedFolder folder;
  std::ostringstream text;
  write_matrix_market(text, diffusion(4));
  const std::string path = folder.write(text.str());
  fail_allocations(world().size > 3 ? 3 : 1, [&] {
    const auto matrix = mpi::read_matrix_market<double>(MPI_COMM_WORLD, path, {}, Device::cpu());
    double numbers[2][16] = {{1, 1}, {}};
    const View<double> b(numbers[0], matrix.local_rows(), Device::cpu());
    const View<double> x(numbers[1], matrix.local_rows(), Device::cpu());
    mpi::gmres(matrix, b, x, {.preconditioner = Preconditioner::chebyshev, .history = true});
    (void)mpi::spmv(matrix, x);
  });
}

TEST_CASE("whichever allocation fails in multigrid's set-up, all throw, and can try again") {
  const auto csr = diffusion(12);
  auto matrix = split(csr, Device::cpu());
  const DeviceVec<double> b(matrix.local_rows(), 1.0, Device::cpu());
  DeviceVec<double> x(b.size(), Device::cpu());
  const auto values = on(Device::cpu(), own_rows(diffusion(12, 0.1)).values);
  const long stride = 1 + 3 * world().size;
  fail_allocations(stride, [&] {
    x.fill(0);
    mpi::solve(matrix, b, x, {.preconditioner = Preconditioner::multigrid, .block_size = 3});
  });

  mpi::Multigrid<double> cycle(matrix);
  const auto first = on(Device::cpu(), own_rows(csr).values);
  fail_allocations(stride, [&] {
    for (const auto* next : {&values, &first}) {
      matrix.replace_values(*next);
      cycle.update();
    }
    cycle.rebuild();
  });
  x.fill(0);
  CHECK(mpi::cg(matrix, b, x, {.rtol = 1e-8}, cycle).iterations <= 15);
}

}  // namespace kiln::test
