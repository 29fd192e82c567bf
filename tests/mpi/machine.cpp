// Prints what a rank takes of its machine when its first call is on a communicator of its own.
// tests/python/test_mpi.py starts it in several ways.
#include <cstdio>
#include <kiln/mpi.hpp>

#include "mpi/node.hpp"

/// As a CUDA-aware MPI would answer, so that kiln goes on to ask its tools interface.
extern "C" int MPIX_Query_cuda_support() { return 1; }

int main() {
  int before = 0;
  int after = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &before);
  const kiln::detail::Node node = kiln::detail::Node::join(MPI_COMM_SELF);
  kiln::detail::mpi_takes_device_memory();
  MPI_Query_thread(&after);
  std::printf("place %d, threads %d, level %s\n", node.place, kiln::cpu_threads(),
              before == after ? "kept" : "changed");
  MPI_Finalize();
}
