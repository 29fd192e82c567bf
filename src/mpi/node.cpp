#include "mpi/node.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>

#include "runtime/environment.hpp"
#include "runtime/fail.hpp"

/// The MPI standard has no such question before version 4.1. Open MPI, MPICH and those made from
/// them answer this one, if they know of CUDA at all.
extern "C" [[gnu::weak]] int MPIX_Query_cuda_support();

namespace kiln::detail {
namespace {

/// Open MPI 4 answers for how it was built, and conda-forge's has CUDA turned off until asked.
bool is_cuda_turned_off() {
  int provided = 0;
  int index = 0;
  int count = 0;
  std::uint64_t is_on = 1;  // Wide enough for a bool or an int.
  MPI_T_cvar_handle handle{};
  if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS) return false;
  if (MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    MPI_T_cvar_read(handle, &is_on);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return is_on == 0;
}

}  // namespace

Node Node::join(MPI_Comm comm) {
  MPI_Comm neighbours = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
  Node node;
  int count = 0;
  MPI_Comm_rank(neighbours, &node.place);
  MPI_Comm_size(neighbours, &count);
  cpu_set_t cores{};
  const bool knows_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, neighbours);
  MPI_Comm_free(&neighbours);

  const int share = std::max(CPU_COUNT(&cores) / count, 1);
  const bool is_chosen =
      !environment("OMP_NUM_THREADS").empty() || cpu_threads() != omp_get_num_procs();
  if (knows_cores && !is_chosen && share < cpu_threads()) set_cpu_threads(share);
  return node;
}

Device Node::device() const {
  return default_device() == Device::cpu() ? Device::cpu() : Device::cuda(place % gpu_count());
}

bool mpi_takes_device_memory() {
  const std::string_view told = environment("KILN_MPI_DEVICE_MEMORY");
  if (told == "0" || told == "1") return told == "1";
  if (!told.empty()) fail("KILN_MPI_DEVICE_MEMORY is '", told, "'; use 0 or 1");
  static const bool says_so =
      MPIX_Query_cuda_support != nullptr && MPIX_Query_cuda_support() != 0 && !is_cuda_turned_off();
  return says_so;
}

}  // namespace kiln::detail
