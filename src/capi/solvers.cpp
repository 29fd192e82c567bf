#include "capi/boundary.hpp"
#include "solvers/any_solver.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

struct kiln_solver : AnySolver {};

namespace {

static_assert(KILN_FGMRES == int(SolveMethod::fgmres) && KILN_LU == int(Preconditioner::lu) &&
              KILN_UNSYMMETRIC == int(SolveStatus::unsymmetric));

Vectors vectors_from(const kiln_array& array, const char* name) {
  Vectors vectors;
  if (array.size > 0) vectors.range = range_from(array, name, {Type::f32, Type::f64});
  return vectors;
}

SolveOptions options_from(const kiln_system& system, const kiln_solve_options* options) {
  const kiln_solve_options set = options != nullptr ? *options : kiln_solve_defaults();
  return {.rtol = set.rtol,
          .max_iterations = set.max_iterations,
          .preconditioner = chosen(set.preconditioner, Preconditioner::lu, "preconditioner"),
          .restart = set.restart,
          .degree = set.degree,
          .atol = system.atol,
          .near_nullspace = vectors_from(system.near_nullspace, "near_nullspace"),
          .nullspace = vectors_from(system.nullspace, "nullspace"),
          .block_size = system.block_size};
}

kiln_array array_of(const Range& range) {
  return {range.data, range.size, int(range.type), number_of(range.device)};
}

AnyOperator operator_from(const kiln_system& system, kiln_apply function, const char* name) {
  if (function == nullptr) return {};
  const auto map = [function, context = system.context, name](Queue& queue, const Range& x,
                                                              const Range& y) {
    kiln_queue lent{Access::share(queue)};
    if (const int code = function(context, &lent, array_of(x), array_of(y)); code != 0)
      fail("solve: '", name, "' returned ", code);
  };
  if (const kiln_matrix* matrix = system.matrix)
    return any_operator(map, matrix->operand().type, matrix->rows(), matrix->operand().device);
  if (system.type != KILN_F32 && system.type != KILN_F64)
    fail("a system holds KILN_F32 or KILN_F64");
  return any_operator(map, Type(system.type), system.size, device_from(system.device));
}

kiln_solve_result result_of(const SolveResult& found) {
  return {found.converged, int(found.status), found.iterations, found.residual, found.message};
}

}  // namespace

kiln_solve_options kiln_solve_defaults() {
  const SolveOptions usual;
  return {usual.rtol, usual.max_iterations, int(usual.preconditioner), usual.restart, usual.degree};
}

kiln_status kiln_solver_create(int method, const kiln_matrix* matrix,
                               const kiln_solve_options* options, kiln_solver** solver) {
  kiln_system system{};
  system.matrix = matrix;
  return kiln_solver_create_for(method, &system, options, solver);
}

kiln_status kiln_solver_create_for(int method, const kiln_system* system,
                                   const kiln_solve_options* options, kiln_solver** solver) {
  return guarded([&] {
    kiln_solver*& result = given(solver, "solver");
    const kiln_system& parts = given(system, "system");
    if (parts.matrix != nullptr && parts.multiply != nullptr)
      fail("the system has both 'matrix' and 'multiply'; give one");
    const auto create = [&](const auto& multiply) {
      return new kiln_solver{{chosen(method, SolveMethod::fgmres, "method"), multiply,
                              options_from(parts, options),
                              operator_from(parts, parts.precondition, "precondition")}};
    };
    result = parts.multiply != nullptr
                 ? create(operator_from(parts, parts.multiply, "multiply"))
                 : create(any_matrix(argument_of(given(parts.matrix, "matrix"))));
  });
}

void kiln_solver_destroy(kiln_solver* solver) { delete solver; }

kiln_status kiln_solve(kiln_solver* solver, kiln_array b, kiln_array x, kiln_solve_result* result) {
  return guarded([&] {
    kiln_solve_result& out = given(result, "result");
    out = result_of(given(solver, "solver").solve(range_from(b, "b"), range_from(x, "x")));
  });
}

kiln_status kiln_solve_system(const kiln_system* system, const kiln_solve_options* options,
                              kiln_array b, kiln_array x, kiln_solve_result* result) {
  return guarded([&] {
    kiln_solve_result& out = given(result, "result");
    const kiln_system& parts = given(system, "system");
    if (parts.multiply != nullptr || parts.precondition != nullptr)
      fail(
          "kiln_solve_system chooses by a matrix; for functions of your own, use "
          "kiln_solver_create_for");
    out =
        result_of(solve_any(any_matrix(argument_of(given(parts.matrix, "matrix"))),
                            range_from(b, "b"), range_from(x, "x"), options_from(parts, options)));
  });
}
