#include "python/native/operation.hpp"
#include "solvers/any_solver.hpp"

namespace kiln::python {
namespace {

struct Solver {
  detail::AnySolver solver;
  bool is_busy = false;
};

void stop_at_signal() {
  const WithGil locked;
  if (or_sleep_at_exit([] { return PyErr_CheckSignals(); }) != 0) throw nb::python_error();
}

}  // namespace

void bind_solvers(nb::module_& module) {
  nb::class_<Solver>(module, "Solver")
      .def(
          "__init__",
          [](Solver* self, int method, const Matrix& matrix, double rtol,
             std::int64_t max_iterations, int preconditioner, int restart, int degree, bool history,
             bool keep_last) {
            new (self) Solver{{SolveMethod(method),
                               detail::Access::argument(matrix.argument()),
                               {.rtol = rtol,
                                .max_iterations = max_iterations,
                                .preconditioner = Preconditioner(preconditioner),
                                .restart = restart,
                                .degree = degree,
                                .history = history,
                                .keep_last = keep_last}}};
          },
          nb::call_guard<WithoutGil>())
      .def("solve", [](Solver& self, Range b, Range x) {
        if (std::exchange(self.is_busy, true))
          detail::fail("another thread is using this Solver; give each its own");
        const std::unique_ptr<bool, void (*)(bool*)> busy(&self.is_busy,
                                                          [](bool* flag) { *flag = false; });
        const SolveResult result = (WithoutGil(), self.solver.solve(b, x, stop_at_signal));
        return nb::make_tuple(result.iterations, result.residual, int(result.status),
                              result.message, result.history);
      });
}

}  // namespace kiln::python
