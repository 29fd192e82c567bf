#include "chains/interpreted.hpp"

#include <algorithm>

#include "kernels/host/isas.hpp"
#include "runtime/environment.hpp"

extern "C" kiln::detail::Fill KILN_DECLARE_ISAS(kiln_chain_fill);
extern "C" kiln::detail::CpuEntry KILN_DECLARE_ISAS(kiln_chain_store);

namespace kiln::detail {
namespace {

CpuEntry* sink_of(const Listing& listing) {
  constexpr CpuEntry* stores[] = {KILN_EACH_ISA(kiln_chain_store)};
  const FoldCode* fold = listing.sink.fold;
  return (fold != nullptr ? fold->*listing.family().chain.cpu : stores)[cpu_isa()];
}

}  // namespace

Interpreted::Interpreted(const Listing& listing) : roots_(listing.roots), sink_(sink_of(listing)) {
  std::vector<int> words{0};
  for (const Parameter& p : listing.parameters) {
    const int size = p.role == Role::length ? 0 : p.role == Role::scalar ? 2 : p.gathered ? 3 : 1;
    words.push_back(words.back() + size);
    if (p.gathered) program_.fault_word = words.back() - 1;
  }
  for (const Listing::Step& step : listing.steps) {
    const auto [a, b, c] = step.arguments;
    code_.push_back({step.operation,
                     step.type,
                     a >= 0 ? listing.steps[a].type : step.type,
                     {a, b, c},
                     step.parameter >= 0 ? words[step.parameter] : 0,
                     0});
  }
  constexpr Fill* fills[] = {KILN_EACH_ISA(kiln_chain_fill)};
  program_.fill = fills[cpu_isa()];
  program_.sink_word = words[listing.sink_parameter];
  program_.reading = listing.sink.reading;
  program_.inclusive = listing.sink.kind == "inclusive";
  program_.instructions = code_.data();
  program_.count = static_cast<int>(code_.size());
  program_.root = roots_.data();
  program_.roots = static_cast<int>(roots_.size());
  program_.out_of_range = listing.out_of_range;
  assign_buffers();
}

/// A buffer is reused after its last reader, so a long chain still fits the cache.
void Interpreted::assign_buffers() {
  std::vector<int> last_use(code_.size());
  for (int k = 0; k < program_.count; ++k) {
    for (const int argument : code_[k].arguments) {
      if (argument >= 0) last_use[argument] = k;
    }
  }
  if (program_.out_of_range >= 0) last_use[program_.out_of_range] = program_.count;
  std::vector<int> busy_until(roots_.size(), program_.count);
  for (int k = 0; k < program_.count; ++k) {
    if (code_[k].operation == Operation::element) continue;  // It is read where it lies.
    if (const auto root = std::find(roots_.begin(), roots_.end(), k); root != roots_.end()) {
      code_[k].buffer = static_cast<int>(root - roots_.begin());
      continue;
    }
    const auto idle =
        std::find_if(busy_until.begin(), busy_until.end(), [&](int until) { return until < k; });
    code_[k].buffer = static_cast<int>(idle - busy_until.begin());
    if (idle == busy_until.end()) busy_until.push_back(last_use[k]);
    else *idle = last_use[k];
  }
  program_.buffers = static_cast<int>(busy_until.size());
}

}  // namespace kiln::detail
