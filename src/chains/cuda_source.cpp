// Writes a listing as the same kind of struct that the generator writes for a row: see
// kernels/row.hpp.
#include "chains/listing.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

class SourceWriter {
 public:
  explicit SourceWriter(const Listing& listing)
      : listing_(listing), type_(name_of(listing.type())) {
    constexpr const char* folds[] = {"Sum", "Prod", "Min", "Max"};
    fold_ = folds[static_cast<int>(listing.fold)];
  }

  std::string source() const {
    const char* name = listing_.family().name;
    return join("#include \"families/", listing_.sink == Sink::Kind::reduce ? "map" : name,
                "/cuda.cuh\"\nnamespace kiln::skeleton {\nstruct Row {\n", operands(), element(),
                sink(), "};\nextern \"C\" __global__ void __launch_bounds__(tuning::", name,
                "_threads) kiln_chain(Launch launch, Row row) {\n  ", name,
                "(launch, row);\n}\n}\n");
  }

 private:
  std::string operands() const {
    std::string members;
    std::string fields;
    std::string inputs;
    std::string resolves;
    for (const Parameter& p : listing_.parameters) {
      if (p.role == Role::length) continue;
      if (p.role == Role::scalar || p.gathered)
        members += join(" ", p.gathered ? "Gathered<" : "Scalar<", p.type, "> ", p.name, ";");
      else members += join(p.role == Role::input ? " const " : " ", p.type, "* ", p.name, ";");
      if (p.role == Role::scalar) resolves += join(" arg.", p.name, ".resolve();");
      if (p.role != Role::input || p.gathered) continue;
      fields += join(" ", p.type, " ", p.name, ";");
      inputs += join(" f(arg.", p.name, ", &In::", p.name, ");");
    }
    const Shape shape = listing_.shape();
    return join("  struct {", members, " } arg;\n  struct In {", fields, " };\n  struct Out { ",
                type_, " out; };\n", "  static constexpr int widest = ", shape.widest,
                ", loaded = ", shape.loaded, ";\n  KILN_FN void resolve() {", resolves,
                " }\n  template <class F> KILN_FN void each_input(F f) const {", inputs, " }\n");
  }

  /// A step that gathers is a lambda, called where it is used: `where` and `select` must be able to
  /// skip it.
  std::string element() const {
    std::string text = "  KILN_FN bool element(i64 i, const In& in, Out& out) const {\n";
    for (std::size_t k = 0; k < listing_.steps.size(); ++k) {
      const Listing::Step& step = listing_.steps[k];
      text += step.gathers ? join("    const auto t", k, " = [&] { return ", value(step), "; };\n")
                           : join("    const ", step.type, " t", k, " = ", value(step), ";\n");
    }
    const std::string keep = listing_.keep >= 0 ? use(listing_.keep) : "true";
    if (listing_.steps[listing_.value].gathers)
      text += join("    if (!", keep, ") return false;\n");
    return join(text, "    out.out = ", use(listing_.value), ";\n    return ", keep, ";\n  }\n");
  }

  std::string sink() const {
    const std::string stores = "  template <class F> KILN_FN void each_output(F f) const {";
    if (listing_.sink == Sink::Kind::reduce) {
      return join(stores, "}\n  struct Totals { ", type_,
                  " total; };\n  template <class F> static KILN_FN void each_total(F f) { f(",
                  fold_,
                  "{}, &Totals::total, &Out::out); }\n  KILN_FN void finish(const Totals& totals) "
                  "const { *arg.result = totals.total; }\n");
    }
    const std::string scan =
        join("  using Value = ", type_, ";\n  using Op = ", fold_,
             ";\n  static constexpr bool inclusive = ",
             listing_.sink == Sink::Kind::inclusive_scan ? "true" : "false", ";\n");
    return join(stores, " f(arg.out, &Out::out); }\n", listing_.scans() ? scan : "");
  }

  std::string use(int step) const {
    return join("t", step, listing_.steps[step].gathers ? "()" : "");
  }

  std::string value(const Listing::Step& step) const {
    const auto [a, b, c] = step.arguments;
    const char* operand = step.parameter >= 0 ? listing_.parameters[step.parameter].name : "";
    switch (step.operation) {
      case Operation::index: return "i";
      case Operation::element: return join("in.", operand);
      case Operation::scalar: return join("arg.", operand, ".value");
      case Operation::gather: return join("arg.", operand, "[", use(a), "]");
      case Operation::where: return join(use(a), " ? ", use(b), " : ", use(c));
      case Operation::cast: return join("op::cast<", step.type, ">(", use(a), ")");
      default:
        return join("op::", info(step.operation).name, "(", use(a), b >= 0 ? ", " + use(b) : "",
                    ")");
    }
  }

  const Listing& listing_;
  const char* type_;
  const char* fold_;
};

}  // namespace

std::string cuda_source(const Listing& listing) { return SourceWriter(listing).source(); }

}  // namespace kiln::detail
