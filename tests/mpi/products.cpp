#include <sys/mman.h>

#include <numeric>

#include "tests/mpi/support.hpp"

namespace kiln::test {
namespace {

template <class T>
void check_shapes(Device device) {
  const auto few = [](std::size_t r) { return scramble(r) % 9; };
  for (const auto& [rows, cols] :
       {std::pair(900, 900), {900, 70}, {70, 900}, {2, 2}, {1, 5}, {5, 1}, {0, 3}, {0, 0}}) {
    const auto csr = make<T>(rows, cols, few, anywhere);
    CAPTURE(csr.rows);
    CAPTURE(csr.cols);
    const auto matrix = split(csr, device);
    CHECK((matrix.rows() == csr.rows && matrix.cols() == csr.cols && matrix.nnz() == csr.nnz()));
    CHECK(matrix.first_row() == uneven_start(rows, world().rank));
    check_product(matrix, csr);
  }
}

/// It does not commute: digits are appended.
struct Digits {
  std::uint64_t value, scale;
};

}  // namespace

DEVICE_TEST("products agree with one process, for any shape and any shares") {
  check_shapes<double>(device);
  check_shapes<float>(device);
}

DEVICE_TEST("a product sends the ghosts alone, to the ranks that need them") {
  constexpr std::int64_t rows = 100;
  const std::int64_t first = rows * world().rank;
  for (const std::int64_t reach : {0, 40}) {
    mpi::CsrRows<double> own{std::size_t(rows * world().size), {0}, {}, {}};
    for (std::int64_t r = first; r < first + rows; ++r) {
      own.columns.insert(own.columns.end(), 2, std::max<std::int64_t>(r - reach, 0));
      own.row_offsets.push_back(std::ssize(own.columns));
    }
    own.values.assign(own.columns.size(), 1);
    const mpi::SparseMatrix<double> matrix(MPI_COMM_WORLD, own, {}, device);
    CHECK(matrix.ghosts() == (world().rank == 0 ? 0 : reach));
    const DeviceVec<double> x(rows, 1.0, device);
    take_sent();
    CHECK(mpi::spmv(matrix, x).to_host() == std::vector<double>(rows, 2));
    const std::vector<Sent> sent = take_sent();
    // The rest is the byte by which the ranks agree that none has failed.
    for (int to = 0; to < world().size; ++to)
      CHECK(sent[to].bytes / 8 == (to == world().rank + 1 ? reach : 0));
  }
}

DEVICE_TEST("ghosts that take several messages arrive whole, on any queue") {
  constexpr std::size_t cols = 600'000;
  const std::size_t all = cols * world().size;
  mpi::CsrRows<double> own{all, {0, cols}, std::vector<std::int64_t>(cols), {}};
  const int next = (world().rank + 1) % world().size;
  std::iota(own.columns.begin(), own.columns.end(), cols * next);
  own.values.assign(cols, 1);
  const mpi::SparseMatrix<double> matrix(MPI_COMM_WORLD, own, {}, device);
  const DeviceVec<double> x(cols, world().rank + 1.0, device);
  const DeviceVec<double> negative(cols, -1.0, device);
  DeviceVec<double> y(2, device);
  Queue one(device);
  Queue other(device);
  mpi::spmv(one, matrix, x, y.subview(0, 1));
  mpi::spmv(other, matrix, negative, y.subview(1, 1));
  CHECK(y.to_host() == std::vector<double>{double(cols) * (next + 1), -double(cols)});
}

DEVICE_TEST("rows may be arrays on a device, numbered from 1") {
  const auto csr = diffusion(9);
  auto own = own_rows(csr);
  for (auto* indices : {&own.row_offsets, &own.columns}) {
    for (std::int64_t& index : *indices) ++index;
  }
  const auto offsets = on(device, own.row_offsets);
  const auto columns = on(device, own.columns);
  const auto values = on(device, own.values);
  const CsrView<double, std::int64_t> view{
      offsets.size() - 1, csr.cols, offsets, columns, values, 1};
  check_product(mpi::SparseMatrix<double>(MPI_COMM_WORLD, view, {Format::hll}, device), csr);
}

TEST_CASE("columns have 64 bits") {
  constexpr std::int64_t width = highest<std::int32_t>;
  const std::int64_t last = width * world().size - 1;
  const mpi::CsrRows<float> own{std::size_t(last + 1), {0, 2}, {0, last}, {1, 2}};
  const mpi::SparseMatrix<float> matrix(MPI_COMM_WORLD, own, {}, Device::cpu());
  CHECK(matrix.first_col() == width * world().rank);
  CHECK(matrix.to_host().columns == own.columns);

  // Only the pages that are touched take memory.
  void* pages = mmap(nullptr, 4 * width, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const View<float> x(static_cast<float*>(pages), width, Device::cpu());
  x.data()[0] = 10;
  x.data()[width - 1] = float(world().rank + 1);
  CHECK(mpi::spmv(matrix, x).to_host() == std::vector<float>{10 + 2 * float(world().size)});
  munmap(pages, 4 * width);
}

TEST_CASE("kiln's messages and the caller's do not meet") {
  int found = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&found, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  check_product(split(diffusion(6), Device::cpu()), diffusion(6));
  const int own = 77;
  MPI_Send(&own, 1, MPI_INT, world().rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(found == own);
}

TEST_CASE("a rank's device is the default kind") {
  const Device device = mpi::device_of_rank(MPI_COMM_WORLD);
  CHECK(device == (default_device() == Device::cpu() ? Device::cpu()
                                                     : Device::cuda(world().rank % gpu_count())));
}

TEST_CASE("reductions give every rank the same bits, in the order of the ranks") {
  const int rank = world().rank;
  const int size = world().size;
  const std::vector<double> terms = noise<double>(size);
  const auto reduced = [&] {
    return mpi::all_reduce<Fold::sum, Fold::max, Fold::min, Fold::any, Fold::sum>(
        MPI_COMM_WORLD, terms[rank] * std::pow(10, rank), rank - 3, world().is_last() ? NAN : 1.0F,
        world().is_last(), highest<std::int64_t>);
  };
  const auto [sum, most, least, any, wrapped] = reduced();
  double expected = 0;
  for (int k = 0; k < size; ++k) expected += terms[k] * std::pow(10, k);
  CHECK(sum == doctest::Approx(expected).epsilon(1e-14));
  CHECK(is_same_on_all(sum));
  CHECK((most == size - 4 && std::isnan(least) && any));
  CHECK(wrapped == std::int64_t(std::uint64_t{highest<std::int64_t>} * size));

  take_sent();
  CHECK(std::get<0>(reduced()) == sum);
  for (const Sent& sent : take_sent()) CHECK(sent.messages <= 1);

  const Digits all = mpi::all_reduce(MPI_COMM_WORLD, Digits{rank + 1U, 10}, [](Digits a, Digits b) {
    return Digits{a.value * b.scale + b.value, a.scale * b.scale};
  });
  CHECK(std::to_string(all.value) == std::string("123456789").substr(0, size));
}

DEVICE_TEST("vectors are reduced in place") {
  auto bins = on<std::int32_t>(device, {1, world().rank});
  mpi::all_reduce<Fold::sum>(MPI_COMM_WORLD, bins);
  CHECK(bins.to_host() == std::vector{world().size, world().size * (world().size - 1) / 2});
}

}  // namespace kiln::test
