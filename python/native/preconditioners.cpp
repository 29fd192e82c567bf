#include "python/native/preconditioners.hpp"

#include <nanobind/stl/tuple.h>

namespace kiln::python {
namespace {

template <template <class> class Kind, class Options>
BuiltOperator built(const Matrix& matrix, const Options& options) {
  const Argument a = detail::Access::argument(matrix.argument());
  return detail::with_float_type(matrix.core().operand().type, [&]<class T>() {
    return BuiltOperator{std::shared_ptr<Operator<T>>(std::make_shared<Kind<T>>(a, options))};
  });
}

/// Calls f with it as a Kind of its own type.
template <template <class> class Kind, class F>
auto as(const BuiltOperator& self, F f) {
  if (self.any.index() == 1) return f(dynamic_cast<Kind<float>&>(*std::get<1>(self.any)));
  return f(dynamic_cast<Kind<double>&>(*std::get<2>(self.any)));
}

/// It comes after all earlier work, and waits. So its work vectors never serve two streams at once.
void apply(const BuiltOperator& self, Range r, Range z) {
  as<Operator>(self, [&]<class T>(Operator<T>& preconditioner) {
    detail::default_queue(preconditioner.device()).wait();
    Queue queue(preconditioner.device());
    preconditioner.apply(queue, detail::typed_view<T>(r, "r"), detail::typed_view<T>(z, "z"));
    queue.wait();
  });
}

auto levels(const BuiltOperator& self) {
  std::vector<std::tuple<std::size_t, std::size_t, int, std::size_t, std::size_t>> all;
  for (const auto [rows, entries, ranks, messages, bytes] :
       as<Multigrid>(self, [](auto& multigrid) { return multigrid.levels(); }))
    all.emplace_back(rows, entries, ranks, messages, bytes);
  return all;
}

}  // namespace

void bind_preconditioners(nb::module_& module) {
  const auto unlocked = nb::call_guard<WithoutGil>();
  nb::enum_<Coarsening>(module, "Coarsening")
      .value("automatic", Coarsening::automatic)
      .value("classical", Coarsening::classical)
      .value("aggregation", Coarsening::aggregation)
      .value("mixed", Coarsening::mixed);
  nb::class_<Vectors>(module, "Vectors")
      .def(nb::init<>())
      .def("__init__", [](Vectors* self, Range block) { (new (self) Vectors())->range = block; });
  nb::class_<BuiltOperator>(module, "Operator")
      .def("apply", apply, unlocked)
      .def(
          "update",
          [](const BuiltOperator& self) { as<Operator>(self, [](auto& one) { one.update(); }); },
          unlocked)
      .def(
          "rebuild",
          [](const BuiltOperator& self) { as<Multigrid>(self, [](auto& one) { one.rebuild(); }); },
          unlocked)
      .def("describe",
           [](const BuiltOperator& self) {
             return as<Multigrid>(self, [](auto& one) { return one.describe(); });
           })
      .def("levels", levels);
  module.def(
      "multigrid",
      [](const SystemMatrix& matrix, const Vectors& modes, Coarsening coarsening, int block_size,
         bool float_levels) {
        const MultigridOptions options{modes, coarsening, block_size, float_levels};
        const auto build = [&]<class T>(const detail::SharedMatrix<T>& typed) {
          return BuiltOperator{
              std::shared_ptr<Operator<T>>(std::make_shared<Multigrid<T>>(typed, options))};
        };
        return matrix.team().together([&] { return std::visit(build, matrix.any); });
      },
      unlocked);
  module.def(
      "ilu",
      [](const Matrix& matrix, bool is_definite) {
        return built<Ilu>(matrix, IluOptions{is_definite});
      },
      unlocked);
  module.def(
      "block_jacobi",
      [](const Matrix& matrix, int block_size) { return built<BlockJacobi>(matrix, block_size); },
      unlocked);
}

}  // namespace kiln::python
