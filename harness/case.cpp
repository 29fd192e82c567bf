#include "harness/case.hpp"

#include <map>

namespace kiln::harness {
namespace {

struct Known {
  std::vector<const Registry*> tables;
  std::map<const Kernel*, Reference> references;
};

Known& known() {
  static Known all;
  return all;
}

}  // namespace

bool add_cases(const Registry& registry, std::initializer_list<Case> cases) {
  known().tables.push_back(&registry);
  for (const Case& one : cases) known().references[registry.find(one.kernel)] = one.reference;
  return true;
}

std::vector<const Registry*> tables() { return known().tables; }

std::vector<const Registry*> users_tables() {
  std::vector<const Registry*> all = tables();
  std::erase_if(
      all, [](const Registry* table) { return table->name == std::string_view("kiln_internal"); });
  return all;
}

Reference reference_of(const Kernel& kernel) {
  const auto found = known().references.find(&kernel - kernel.code.position);
  return found != known().references.end() ? found->second : nullptr;
}

}  // namespace kiln::harness
