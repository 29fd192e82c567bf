#include "mpi/node.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <span>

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
  MPI_Query_thread(&provided);  // Open MPI makes the level that is asked for here the program's.
  if (MPI_T_init_thread(provided, &provided) != MPI_SUCCESS) return false;
  if (MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    MPI_T_cvar_read(handle, &is_on);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return is_on == 0;
}

/// With OMP_PROC_BIND or OMP_PLACES, OpenMP has already bound this thread to the first of its
/// places.
cpu_set_t cores_of_rank() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    int ids[CPU_SETSIZE];
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) continue;
    omp_get_place_proc_ids(place, ids);
    for (const int id : std::span(ids, count)) CPU_SET(id, &cores);
  }
  return cores;
}

/// All that the job may use here. The system cuts a request for every core down to those.
int count_cores_of_job() {
  cpu_set_t own{};
  cpu_set_t all{};
  if (sched_getaffinity(0, sizeof own, &own) != 0) return CPU_SETSIZE;
  for (int id = 0; id < CPU_SETSIZE; ++id) CPU_SET(id, &all);
  sched_setaffinity(0, sizeof all, &all);
  sched_getaffinity(0, sizeof all, &all);
  sched_setaffinity(0, sizeof own, &own);
  return CPU_COUNT(&all);
}

int number_in(const char* variable) {
  const std::string_view text = environment(variable);
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

struct Place {
  int number;
  int count;
};

/// Among all ranks of the job on this machine. No call of MPI's can tell that to a part of them, so
/// it comes from the launcher: Open MPI's, MPICH's and Intel's, MVAPICH's, Cray's or Slurm.
Place place_in_job(Place in_communicator) {
  constexpr std::pair<const char*, const char*> variables[] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
      {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
      {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
      {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
  for (const auto& [number, count] : variables) {
    const Place told{number_in(number), number_in(count)};
    if (told.number >= 0 && told.count >= in_communicator.count) return told;
  }
  return in_communicator;
}

}  // namespace

Node Node::join(MPI_Comm comm) {
  MPI_Comm neighbours = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
  Place here{};
  MPI_Comm_rank(neighbours, &here.number);
  MPI_Comm_size(neighbours, &here.count);
  cpu_set_t cores = cores_of_rank();
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, neighbours);
  MPI_Comm_free(&neighbours);

  const Place in_job = place_in_job(here);
  const int whole_cores =
      std::min(CPU_COUNT(&cores) / here.count, count_cores_of_job() / in_job.count);
  const int share = std::max(whole_cores, 1);
  const bool is_chosen =
      !environment("OMP_NUM_THREADS").empty() || cpu_threads() != omp_get_num_procs();
  if (CPU_COUNT(&cores) > 0 && !is_chosen && share < cpu_threads()) set_cpu_threads(share);
  return {in_job.number, whole_cores == 0};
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
