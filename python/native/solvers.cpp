#include "python/native/preconditioners.hpp"

namespace kiln::python {
namespace {

using detail::Access;
using detail::AnyOperator;

/// The functions of one solve, each of which may be None. An operator gets the ranges x and y, and
/// has finished with both when it returns.
struct Functions {
  nb::handle multiply, precondition, callback;
};

void stop_at_signal() {
  const WithGil locked;
  if (or_sleep_at_exit([] { return PyErr_CheckSignals(); }) != 0) throw nb::python_error();
}

class Solver {
 public:
  /// Without a matrix it calls `Functions::multiply`. `form` is that of the vectors.
  Solver(SolveMethod method, Team team, const SystemMatrix* matrix, const Range& form,
         const SolveOptions& options, const AnyOperator* built, bool calls_preconditioner)
      : team_(std::move(team)) {
    team_.ranks->together([&] {
      const AnyOperator preconditioner = calls_preconditioner
                                             ? calling(&Functions::precondition, form)
                                         : built != nullptr ? *built
                                                            : AnyOperator();
      if (matrix != nullptr) solver_.emplace(method, matrix->any, options, preconditioner);
      else
        solver_.emplace(method, calling(&Functions::multiply, form), options, preconditioner,
                        team_.ranks);
    });
  }

  SolveResult solve(Range b, Range x, nb::handle multiply, nb::handle precondition,
                    nb::handle callback) {
    if (std::exchange(is_busy_, true))
      detail::fail("another thread is using this Solver; give each its own");
    const std::unique_ptr<bool, void (*)(bool*)> busy(&is_busy_, [](bool* flag) { *flag = false; });
    functions_ = {multiply, precondition, callback};
    detail::SolveHooks hooks{.check_in = stop_at_signal, .is_stepwise = true};
    if (!callback.is_none()) {
      hooks.after_iteration = [this](const Range& iterate, double residual) {
        detail::default_queue(iterate.device).wait();
        const WithGil locked;
        call_python(functions_.callback, Range(iterate), residual);
      };
    }
    const WithoutGil unlocked;
    return team_.together([&] {
      detail::require_same(*team_.ranks, "a callback", hooks.after_iteration ? "one" : "none");
      return solver_->solve(b, x, hooks);
    });
  }

 private:
  AnyOperator calling(nb::handle Functions::* function, const Range& form) {
    const auto map = [this, function](Queue& queue, const Range& x, const Range& y) {
      queue.wait();
      const WithGil locked;
      call_python(functions_.*function, Range(x), Range(y));
    };
    return detail::any_operator(map, form.type, form.size, form.device);
  }

  Team team_;
  std::optional<detail::AnySolver> solver_;
  Functions functions_;
  bool is_busy_ = false;
};

template <class Enum>
void bind_named(nb::module_& module, const char* name, Enum last) {
  nb::enum_<Enum> bound(module, name);
  for (int k = 0; k <= int(last); ++k) bound.value(name_of(Enum(k)), Enum(k));
}

void bind_records(nb::module_& module) {
  bind_named(module, "Method", SolveMethod::fgmres);
  bind_named(module, "Preconditioner", Preconditioner::lu);
  nb::enum_<SolveStatus>(module, "Status")
      .value("converged", SolveStatus::converged)
      .value("max_iterations", SolveStatus::max_iterations)
      .value("stagnated", SolveStatus::stagnated)
      .value("breakdown", SolveStatus::breakdown)
      .value("indefinite", SolveStatus::indefinite)
      .value("not_finite", SolveStatus::not_finite)
      .value("zero_diagonal", SolveStatus::zero_diagonal)
      .value("unsymmetric", SolveStatus::unsymmetric);
  nb::class_<SolveOptions>(module, "SolveOptions")
      .def(nb::init<>())
      .def_rw("rtol", &SolveOptions::rtol)
      .def_rw("atol", &SolveOptions::atol)
      .def_rw("max_iterations", &SolveOptions::max_iterations)
      .def_rw("preconditioner", &SolveOptions::preconditioner)
      .def_rw("restart", &SolveOptions::restart)
      .def_rw("degree", &SolveOptions::degree)
      .def_rw("history", &SolveOptions::history)
      .def_rw("keep_last", &SolveOptions::keep_last)
      .def_rw("block_size", &SolveOptions::block_size)
      .def_rw("near_nullspace", &SolveOptions::near_nullspace)
      .def_rw("nullspace", &SolveOptions::nullspace);
  nb::class_<SolveResult>(module, "SolveResult")
      .def_ro("iterations", &SolveResult::iterations)
      .def_ro("residual", &SolveResult::residual)
      .def_ro("status", &SolveResult::status)
      .def_ro("message", &SolveResult::message)
      .def_ro("history", &SolveResult::history)
      .def_ro("method", &SolveResult::method)
      .def_ro("preconditioner", &SolveResult::preconditioner)
      .def_ro("choice", &SolveResult::choice);
}

}  // namespace

void bind_solvers(nb::module_& module) {
  bind_records(module);
  const auto unlocked = nb::call_guard<WithoutGil>();
  nb::class_<Team>(module, "Team")
      .def(nb::init<>())
      .def_prop_ro("failures", [](const Team& self) { return self.ranks->failures(); })
      .def(
          "agree", [](const Team& self) { self.ranks->together([] {}); }, unlocked)
      .def(
          "fail",
          [](const Team& self, const std::string& cause) {
            self.ranks->together([&] { detail::fail(cause); });
          },
          unlocked);
  nb::class_<SystemMatrix>(module, "SystemMatrix")
      .def("__init__", [](SystemMatrix* self, const Matrix& matrix) {
        new (self) SystemMatrix{detail::any_matrix(Access::argument(matrix.argument()))};
      });
  nb::class_<Solver>(module, "Solver")
      .def(
          "__init__",
          [](Solver* self, SolveMethod method, const Team& team, const SystemMatrix* matrix,
             std::size_t size, int type, int device, const SolveOptions& options,
             const BuiltOperator* built, bool calls_preconditioner) {
            new (self)
                Solver(method, team, matrix, {nullptr, size, Type(type), device_from(device)},
                       options, built != nullptr ? &built->any : nullptr, calls_preconditioner);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
          nb::arg().none(), nb::arg(), unlocked)
      .def("solve", &Solver::solve, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg().none());
  module.def(
      "solve",
      [](const SystemMatrix& matrix, Range b, Range x, const SolveOptions& options) {
        return matrix.team().together([&] {
          return detail::solve_any(matrix.any, b, x, options, {.check_in = stop_at_signal});
        });
      },
      unlocked);
}

}  // namespace kiln::python
