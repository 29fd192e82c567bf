#include "solvers/symmetry.hpp"

#include "kiln_internal_patterns.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

template <class T>
void probe_symmetry(Workspace<T>& work) {
  DeviceVec<T> u = work.vector();
  DeviceVec<T> y = work.vector();
  DeviceVec<T> z = work.vector();
  const View<double> dots = work.sums(work.progress->probe_dots, 4);
  kiln_internal::random_where_nonzero(work.queue, work.r, u);
  work.system->multiply_with_dots(work.queue, u, u, y, dots.subview(0, 2));
  work.system->multiply_with_dots(work.queue, y, u, z, dots.subview(2, 2));
  work.system->add_up(work.queue, dots);
  run_step(work.state(), 1, skeleton::JudgeSymmetry{work.progress});
}

template void probe_symmetry(Workspace<float>&);
template void probe_symmetry(Workspace<double>&);

}  // namespace kiln::detail
