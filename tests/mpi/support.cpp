// Starts and ends MPI, watches what is sent, and makes allocations fail.
#include "tests/mpi/support.hpp"

namespace kiln::test {
namespace {

std::vector<Sent> sent;

/// It is made before MPI starts, and so ends after MPI has, with a matrix in hand.
std::optional<mpi::SparseMatrix<double>> survivor;

struct Session : World {
  Session() : World{} {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sent.resize(size);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    MPI_Finalize();
    if (!survivor) return;
    const DeviceVec<double> x(survivor->local_cols(), Device::cpu());
    if (error_of([&] { (void)mpi::spmv(*survivor, x); }).find("MPI_Finalize") == std::string::npos)
      std::_Exit(1);
  }
} const session;

}  // namespace

thread_local long allocations_left = 0;

const World& world() { return session; }

std::vector<Sent> take_sent() { return std::exchange(sent, std::vector<Sent>(sent.size())); }

TEST_CASE("a matrix may outlive its communicator, and MPI") {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  const auto csr = diffusion(5);
  survivor.emplace(own, own_rows(csr), SparseOptions{}, Device::cpu());
  MPI_Comm_free(&own);
  check_product(survivor.value(), csr);
}

}  // namespace kiln::test

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++kiln::test::sent[to].messages;
  kiln::test::sent[to].bytes += count;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  long& left = kiln::test::allocations_left;
  void* data = left > 0 && --left == 0 ? nullptr : std::malloc(bytes);
  if (data == nullptr) throw std::bad_alloc();
  return data;
}
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t /*bytes*/) noexcept { std::free(data); }
