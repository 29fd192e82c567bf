// The calls that take a communicator and no matrix.
#include <kiln/mpi.hpp>

#include "mpi/mpi_ranks.hpp"

namespace kiln::detail {

void all_reduce(MPI_Comm comm, void* value, std::size_t bytes, Combination combination) {
  const auto ranks = MpiRanks::of(comm);
  ranks->guarded([&] { ranks->reduce(value, bytes, combination); });
}

void all_reduce(MPI_Comm comm, const Range& values, Combination combination) {
  const auto ranks = MpiRanks::of(comm);
  ranks->together([&] {
    require_same(*ranks, "the vector of all_reduce", text_of(values.size, " of ", values.type));
    const Buffer on_host(values.size, size_of(values.type), Device::cpu());
    download(values, on_host.data(), values.size);
    ranks->reduce(on_host.data(), on_host.bytes(), combination);
    upload(values, on_host.data(), values.size);
  });
}

}  // namespace kiln::detail

kiln::Device kiln::mpi::device_of_rank(MPI_Comm comm) {
  const auto ranks = detail::MpiRanks::of(comm);
  Device device;
  ranks->together([&] { device = ranks->node().device(); });
  return device;
}
