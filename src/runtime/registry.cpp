#include <algorithm>
#include <atomic>
#include <kiln/dispatch.hpp>
#include <mutex>

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"
#include "runtime/functions.hpp"

namespace kiln {
namespace {

struct Known {
  detail::Mutex mutex;
  std::vector<const Registry*> registries = detail::built_in_registries();
  std::atomic<std::size_t> count = registries.size();
};

Known& known() {
  static auto& all = *new Known;
  return all;
}

void check_version(const Registry& registry) {
  if (registry.abi_version != detail::interface_version) {
    detail::fail(
        "the table '", registry.name,
        "' was generated for another version of kiln; rebuild it with this version's kiln-gen");
  }
}

}  // namespace

const Kernel& Registry::at(int id) const {
  check_version(*this);
  if (id < 0 || static_cast<std::size_t>(id) >= kernels.size())
    detail::fail("the table '", name, "' has no kernel number ", id);
  return kernels[id];
}

const Kernel* Registry::find(std::string_view kernel_name) const {
  check_version(*this);
  const auto found = std::find_if(kernels.begin(), kernels.end(),
                                  [&](const Kernel& kernel) { return kernel.name == kernel_name; });
  return found == kernels.end() ? nullptr : &*found;
}

std::vector<const Registry*> registries() {
  const std::lock_guard lock(known().mutex);
  return known().registries;
}

const Kernel& find_kernel(std::string_view name) {
  const std::size_t colons = name.find("::");
  const bool qualified = colons != std::string_view::npos;
  for (const Registry* registry : registries()) {
    if (qualified && name.substr(0, colons) != registry->name) continue;
    if (const Kernel* kernel = registry->find(qualified ? name.substr(colons + 2) : name))
      return *kernel;
  }
  detail::fail("there is no kernel named '", name, "'; `kiln-bench list` shows them all");
}

namespace detail {

/// It runs before `main`, so a table of another version is left to throw at its first use.
bool add_registry(const Registry& registry) {
  if (registry.abi_version != interface_version) return false;
  const std::lock_guard lock(known().mutex);
  auto& all = known().registries;
  if (std::find(all.begin(), all.end(), &registry) == all.end()) all.push_back(&registry);
  known().count = all.size();
  return true;
}

std::size_t registry_count() { return known().count; }

const FoldCode& fold_at(const Registry& registry, int position) {
  check_version(registry);
  return registry.folds[position];
}

const Kernel& own_kernel(std::string_view name) {
  static const Registry& own = *built_in_registries().front();
  const Kernel* kernel = own.find(name);
  if (kernel == nullptr) kernel = kiln_internal::registry().find(name);
  if (kernel == nullptr)
    fail("this build of kiln lacks the kernel ", name,
         "; restore its row in templates/patterns.toml");
  return *kernel;
}

}  // namespace detail
}  // namespace kiln
