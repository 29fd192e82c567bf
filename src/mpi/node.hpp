// How the ranks of one machine share its cores and its GPUs.
#pragma once

#include <mpi.h>

#include <kiln/device.hpp>

namespace kiln::detail {

struct KILN_API Node {
  /// Collective, and never throws. Unless the user has chosen a number of threads, it lowers
  /// `cpu_threads` to this rank's share of the cores.
  static Node join(MPI_Comm comm);

  Device device() const;

  int place = 0;            ///< Among the job's ranks on this machine, whatever the communicator.
  bool is_crowded = false;  ///< Those ranks outnumber their cores.
};

/// Whether buffers of a GPU may be given to MPI as they are.
KILN_API bool mpi_takes_device_memory();

}  // namespace kiln::detail
