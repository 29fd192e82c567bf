#include "harness/case.hpp"

#include <map>

namespace kiln::harness {
namespace {

struct Known {
  std::vector<const Registry*> tables;
  std::map<const Kernel*, Case> cases;
};

Known& known() {
  static Known all;
  return all;
}

}  // namespace

bool add_cases(const Registry& registry, std::vector<Case> cases) {
  known().tables.push_back(&registry);
  for (Case& one : cases) {
    const Kernel* kernel = registry.find(one.kernel);
    known().cases.emplace(kernel, std::move(one));
  }
  return true;
}

std::vector<const Registry*> tables() { return known().tables; }

const Case* case_of(const Kernel& kernel) {
  const auto found = known().cases.find(&kernel - kernel.code.position);
  return found != known().cases.end() ? &found->second : nullptr;
}

}  // namespace kiln::harness
