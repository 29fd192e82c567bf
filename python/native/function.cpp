// A row as a Python function. A call finds its kernel by the types of its arguments, and asks
// Python only for one that it has not met: see `Row` in kiln/_rows.py.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "python/native/call.hpp"
#include "python/native/containers.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::python {
namespace {

using detail::ArgumentKind;
using detail::RawArgument;

struct Plan {
  const Kernel* kernel;
  std::vector<int> sources;  ///< Of the parameters before the outputs.
  const Kernel* narrow;      ///< If set: the same sum in 32 bits, for an `out` of that type.
};

/// An array without axes is a scalar. The numbers are Python's own.
enum class Kind : std::uint8_t { array, scalar, real, integer, boolean, matrix, table, none };

/// What a kernel depends on in one argument.
struct Form {
  Kind kind;
  Type type;
  Type key_type;
  std::string variant;

  auto operator<=>(const Form&) const = default;
};
/// With the device.
using Signature = std::pair<std::vector<Form>, int>;

struct Given {
  Kind kind = Kind::none;
  nb::handle object;
  Array array;
  RawArgument container;
};

struct Function {
  std::vector<std::string> names;
  std::map<Signature, Plan> plans;
};

Given classify(nb::handle object, const char* name) {
  Given given{Kind::none, object, {}, {}};
  if (PyFloat_CheckExact(object.ptr())) given.kind = Kind::real;
  else if (PyBool_Check(object.ptr())) given.kind = Kind::boolean;
  else if (PyLong_Check(object.ptr())) given.kind = Kind::integer;
  else if (nb::isinstance<Matrix>(object))
    given = {Kind::matrix, object, {}, nb::cast<Matrix&>(object).argument()};
  else if (nb::isinstance<Table>(object))
    given = {Kind::table, object, {}, nb::cast<Table&>(object).argument()};
  else if (!object.is_none()) given.array = import_array(object, name);
  if (given.array.library != nullptr)
    given.kind = given.array.held.ndim() > 0 ? Kind::array : Kind::scalar;
  return given;
}

class Invocation {
 public:
  Invocation(const Function& function, const nb::tuple& arguments) : function_(function) {
    given_.reserve(arguments.size());
    for (const nb::handle object : arguments) {
      const Given& one = given_.emplace_back(classify(object, name(given_.size())));
      if (one.kind == Kind::matrix || one.kind == Kind::table) home_ = one.container.range.device;
      if (one.kind == Kind::array && first_ < 0) first_ = int(given_.size()) - 1;
    }
  }

  Signature signature() const {
    const Device device = home_         ? *home_
                          : first_ >= 0 ? given_[first_].array.range.device
                                        : Device::cpu();
    Signature found{{}, number_of(device)};
    found.first.reserve(given_.size());
    for (const Given& one : given_) {
      Form& form = found.first.emplace_back(Form{one.kind, {}, {}, {}});
      if (one.array.library != nullptr) form.type = one.array.range.type;
      if (one.kind == Kind::matrix || one.kind == Kind::table) form.type = one.container.range.type;
      if (one.kind == Kind::table) form.key_type = Type(one.container.bits);
      if (one.kind == Kind::matrix)
        form.variant = nb::cast<Matrix&>(one.object).core().layout().variant;
    }
    return found;
  }

  nb::object run(const Plan& plan, nb::handle out) {
    const auto outs = out.is_none()                    ? nb::tuple()
                      : nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out)
                                                       : nb::make_tuple(out);
    const detail::Family& family = *plan.kernel->code.family;
    const bool counts = family.counts() && plan.kernel->parameters.back().role == Role::result;
    const Kernel& kernel = kernel_for(plan, outs, counts);
    const std::size_t made = kernel.parameters.size() - plan.sources.size();
    if (!out.is_none() && outs.size() != made - counts)
      wrong_value("'out' has ", outs.size(), " arrays, but ", kernel.pattern, " gives ",
                  made - counts);
    find_leader(plan, outs);
    Call call(leader_, leader_name_, home_);
    bool has_table = false;
    for (std::size_t k = 0; k < plan.sources.size(); ++k) {
      arguments_.push_back(input(call, kernel.parameters[k], plan.sources[k]));
      has_table |= kernel.parameters[k].role == Role::table;
    }
    const detail::Call checked = detail::check_arguments(kernel, arguments_);
    nb::list results;
    for (std::size_t k = 0; k < made; ++k)
      results.append(output(call, checked, k < outs.size() ? nb::object(outs[k]) : nb::none()));

    std::int64_t count = 0;
    const bool is_long =
        counts || (call.device() == Device::cpu() && (checked.n > 1 << 14 || home_));
    call.run(is_long, has_table, [&] {
      detail::run_row(call.queue(), kernel, arguments_, false, /*may_wait=*/true);
      if (counts) detail::download(arguments_[arguments_.size() - 1].range, &count, 1);
    });
    const std::size_t given = made - counts;
    for (std::size_t k = 0; counts && k < given; ++k) {
      const std::size_t at = plan.sources.size() + k;
      if (!family.is_counted(kernel.parameters[at])) continue;
      results[k] = out.is_none() ? call.head(results[k], arguments_[at].range, count)
                                 : call_python(results[k].attr("__getitem__"), nb::slice(count));
    }
    call.finish(detail::checks_indices(kernel));

    const auto finished = [&](std::size_t k) {
      return out.is_none() ? call.give(results[k]) : nb::object(results[k]);
    };
    if (given < 2) return given == 0 ? nb::none() : finished(0);
    nb::list all;
    for (std::size_t k = 0; k < given; ++k) all.append(finished(k));
    return nb::tuple(all);
  }

 private:
  const char* name(std::size_t k) const { return function_.names[k].c_str(); }

  static const Kernel& kernel_for(const Plan& plan, const nb::tuple& outs, bool counts) {
    if (plan.narrow == nullptr || outs.size() == 0) return *plan.kernel;
    const Parameter& sums = plan.narrow->parameters[plan.narrow->parameters.size() - 1 - counts];
    const bool is_narrow = import_array(outs[outs.size() - 1], "out").range.type == sums.type;
    return is_narrow ? *plan.narrow : *plan.kernel;
  }

  /// The array whose shape the elements have, and whose library the results take.
  void find_leader(const Plan& plan, const nb::tuple& outs) {
    for (std::size_t k = plan.sources.size(); k-- > 0;) {
      if (!plan.kernel->parameters[k].elementwise) continue;
      first_ = plan.sources[k];
      leads_elements_ = true;
    }
    if (first_ >= 0) {
      leader_ = given_[first_].array;
      leader_name_ = name(first_);
      return;
    }
    stand_in_ = outs.size() > 0 ? nb::object(outs[0])
                                : call_python(nb::module_::import_("numpy").attr("empty"), 0);
    leader_ = import_array(stand_in_, leader_name_);
  }

  RawArgument input(Call& call, const Parameter& parameter, int source) {
    const auto value = [&](std::uint64_t bits) {
      return RawArgument{ArgumentKind::value, {nullptr, 0, parameter.type, {}}, bits};
    };
    Given& one = given_[source];
    if (one.kind == Kind::matrix || one.kind == Kind::table) return one.container;
    if (one.kind == Kind::none) return {ArgumentKind::absent, {nullptr, 0, parameter.type, {}}};
    if (one.array.library == nullptr)
      return value(bits_of_number(one.object, parameter.type, name(source), parameter.wraps));
    if (one.kind == Kind::scalar && one.array.range.type != parameter.type) {
      const nb::object whole = call_python(one.object.attr("__int__"));
      return value(bits_of_number(whole, parameter.type, name(source)));
    }
    if (one.kind == Kind::scalar && one.array.range.device == Device::cpu()) {
      RawArgument scalar = value(0);
      std::memcpy(&scalar.bits, one.array.range.data, one.array.range.bytes());
      return scalar;
    }
    if (one.kind == Kind::scalar)
      return {ArgumentKind::read_scalar, call.use(one.array, name(source))};
    const bool is_written = parameter.role == Role::inout || parameter.role == Role::target;
    if (is_written) one.array = import_array(one.object, name(source), true);
    if (parameter.elementwise)
      require_shape(one.array, name(source), leader_.shape(), leader_name_);
    if ((!parameter.elementwise || parameter.gathered || parameter.multiplied) &&
        one.array.held.ndim() != 1)
      wrong_value("'", name(source), "' is indexed, so it must have one axis, not ",
                  one.array.held.ndim());
    return {is_written ? ArgumentKind::write : ArgumentKind::read,
            call.use(one.array, name(source), is_written)};
  }

  nb::object output(Call& call, const detail::Call& checked, const nb::object& out) {
    const Parameter& parameter = checked.kernel->parameters[arguments_.size()];
    const bool is_result = parameter.role == Role::result;
    const detail::Family& family = *checked.kernel->code.family;
    const bool is_like_leader = parameter.elementwise && leads_elements_ &&
                                !(family.counts() && family.is_counted(parameter));
    std::vector<std::int64_t> own;
    if (!is_result && !is_like_leader)
      own.push_back(std::int64_t(detail::output_length(*checked.kernel, checked, parameter)));
    const ArgumentKind kind = is_result ? ArgumentKind::write_scalar : ArgumentKind::write;
    if (out.is_none()) {
      auto [made, range] =
          call.make(is_like_leader ? std::nullopt : std::optional<Shape>(own), parameter.type);
      arguments_.push_back({kind, range});
      return std::move(made);
    }
    const Array array = import_array(out, "out", true);
    if (array.range.type != parameter.type)
      wrong_type("'out' must be ", parameter.type, ", not ", array.range.type);
    require_shape(array, "out", is_like_leader ? leader_.shape() : Shape(own), "the result");
    arguments_.push_back({kind, call.use(array, "out", true)});
    return out;
  }

  static void require_shape(const Array& array, const char* name, Shape wanted, const char* whose) {
    if (std::ranges::equal(array.shape(), wanted)) return;
    wrong_value("'", name, "' has the shape ", nb::str(tuple_of(array.shape())).c_str(), " but '",
                whose, "' has ", nb::str(tuple_of(wanted)).c_str(), "; kiln does not broadcast");
  }

  const Function& function_;
  std::vector<Given> given_;
  std::optional<Device> home_;
  int first_ = -1;
  nb::object stand_in_;
  Array leader_;
  const char* leader_name_ = "out";
  bool leads_elements_ = false;
  detail::Arguments arguments_;
};

nb::object call(nb::pointer_and_handle<Function> self, const nb::args& args,
                const nb::kwargs& keywords) {
  Function& function = *self.p;
  nb::object out = nb::none();
  if (keywords.size() > 0) out = keywords.attr("pop")("out", nb::none());
  const bool is_plain = keywords.size() == 0 && args.size() == function.names.size();
  const auto arguments = is_plain ? nb::borrow<nb::tuple>(args)
                                  : nb::tuple(call_python(self.h.attr("_bind"), args, keywords));
  Invocation invocation(function, arguments);
  const Signature signature = invocation.signature();
  auto plan = function.plans.find(signature);
  if (plan == function.plans.end()) {
    const nb::object found = call_python(self.h.attr("_plan"), signature.first, signature.second);
    plan = function.plans
               .emplace(signature, Plan{nb::cast<const Kernel*>(found.attr("kernel")),
                                        nb::cast<std::vector<int>>(found.attr("sources")),
                                        nb::cast<const Kernel*>(found.attr("narrow"))})
               .first;
  }
  return invocation.run(plan->second, out);
}

}  // namespace

void bind_functions(nb::module_& module) {
  nb::enum_<Kind>(module, "Kind")
      .value("ARRAY", Kind::array)
      .value("SCALAR", Kind::scalar)
      .value("REAL", Kind::real)
      .value("INTEGER", Kind::integer)
      .value("BOOLEAN", Kind::boolean)
      .value("MATRIX", Kind::matrix)
      .value("TABLE", Kind::table)
      .value("NONE", Kind::none);
  nb::class_<Form>(module, "Form")
      .def_ro("kind", &Form::kind)
      .def_prop_ro("type", [](const Form& form) { return int(form.type); })
      .def_prop_ro("key_type", [](const Form& form) { return int(form.key_type); })
      .def_ro("variant", &Form::variant);
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* self, std::vector<std::string> names) {
             new (self) Function{std::move(names), {}};
           })
      .def("__call__", call)
      .def("_signature", [](const Function& self, const nb::tuple& arguments) {
        return Invocation(self, arguments).signature();
      });
}

}  // namespace kiln::python
