#include "solvers/words.hpp"

#include "ranks/collectives.hpp"
#include "runtime/step.hpp"
#include "solvers/method.hpp"

namespace kiln {

const char* name_of(SolveMethod method) {
  return std::array{"cg", "bicgstab", "gmres", "minres", "fgmres"}.at(std::size_t(method));
}

const char* name_of(Preconditioner preconditioner) {
  return std::array{"none", "jacobi", "chebyshev", "multigrid", "ilu", "block_jacobi", "lu"}.at(
      std::size_t(preconditioner));
}

namespace detail {

void check_options(SolveMethod method, const SolveOptions& options) {
  if (!(options.rtol >= 0)) fail("SolveOptions::rtol is ", options.rtol, "; give 0 or more");
  if (!(options.atol >= 0)) fail("SolveOptions::atol is ", options.atol, "; give 0 or more");
  if (options.max_iterations < 0)
    fail("SolveOptions::max_iterations is ", options.max_iterations, "; give 0 or more");
  if (restarts(method) && (options.restart < 1 || options.restart > 1 << 14))
    fail("SolveOptions::restart is ", options.restart, "; give 1 to ", 1 << 14);
  if (options.preconditioner == Preconditioner::chebyshev && options.degree < 1)
    fail("SolveOptions::degree is ", options.degree, "; give 1 or more");
}

void check_agreement(Ranks& ranks, const Range& form, SolveMethod method,
                     const SolveOptions& options, bool has_own_preconditioner) {
  if (ranks.is_alone()) return;
  const auto exactly = [](double value) { return text_of(value, " (bits ", bits_of(value), ")"); };
  require_same(ranks, "a solver's options",
               text_of(name_of(method), " in ", form.type,
                       form.device == Device::cpu() ? " on the CPU" : " on a GPU", ", rtol ",
                       exactly(options.rtol), ", atol ", exactly(options.atol), ", max_iterations ",
                       options.max_iterations, ", preconditioner ",
                       has_own_preconditioner ? "of the caller's" : name_of(options.preconditioner),
                       ", restart ", options.restart, ", degree ", options.degree, ", block_size ",
                       options.block_size, ", one_reduction ", int(options.one_reduction),
                       ", keep_last ", int(options.keep_last)));
}

void check_vectors(std::size_t rows, Device device, const Range& input, const Range& output,
                   const CallNames& names) {
  for (const auto& [name, vector] :
       {std::pair(names.input, input), std::pair(names.output, output)}) {
    if (vector.size != rows)
      fail(names.caller, ": '", name, "' has ", vector.size, " elements but the ", names.owner,
           " has ", rows, " rows");
    if (vector.size > 0 && vector.device != device)
      fail(names.caller, ": '", name, "' is on ", vector.device, " but the ", names.owner,
           " is on ", device, "; copy it there first");
    check_memory(names.caller, name, vector);
  }
  if (overlap(input, output))
    fail(names.caller, ": '", names.output, "' overlaps '", names.input, "'; it must be separate");
}

const char* message_of(SolveStatus status) {
  switch (status) {
    case SolveStatus::converged: return "converged";
    case SolveStatus::max_iterations:
      return "the iterations ran out; raise max_iterations, or use a stronger preconditioner";
    case SolveStatus::stagnated:
      return "the residual stopped falling; rtol may be too small for this matrix and type, or "
             "GMRES may need a longer restart";
    case SolveStatus::breakdown:
      return "the method broke down; the matrix may be singular, or may need another method";
    case SolveStatus::indefinite:
      return "CG needs a definite matrix, and CG and MINRES a definite preconditioner; use MINRES, "
             "GMRES or BiCGSTAB";
    case SolveStatus::not_finite:
      return "a NaN or an infinity was given, or arose; check the matrix, b and the first guess";
    case SolveStatus::zero_diagonal:
      return "the diagonal has a zero, by which the preconditioner would divide; use Jacobi's";
    case SolveStatus::unsymmetric:
      return "the matrix is not symmetric, as CG and MINRES need; use GMRES or BiCGSTAB";
  }
  __builtin_unreachable();
}

}  // namespace detail
}  // namespace kiln
