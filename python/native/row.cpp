#include "python/native/row.hpp"

#include <dlfcn.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>
#include <unistd.h>

#include <kiln/dispatch.hpp>
#include <map>
#include <memory>

#include "jit/compiler.hpp"
#include "jit/disk_cache.hpp"
#include "jit/sha256.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/environment.hpp"
#include "runtime/functions.hpp"

namespace kiln_python {
const kiln::Registry& registry();  // Of python/rows.toml.
}

namespace kiln::python {
namespace {

/// The member of that name, of an enumeration that `bind_enumerations` has bound.
template <class Enum>
Enum named(nb::handle name) {
  return nb::cast<Enum>(nb::type<Enum>()[name]);
}

void bind_enumerations(nb::module_& module) {
  nb::enum_<Type> types(module, "Type", nb::is_arithmetic());
#define KILN_VALUE(enumerator, name, T) types.value(name, Type::enumerator);
  KILN_EACH_TYPE(KILN_VALUE)
#undef KILN_VALUE
  nb::enum_<Role>(module, "Role")
      .value("LENGTH", Role::length)
      .value("MATRIX", Role::matrix)
      .value("TABLE", Role::table)
      .value("INPUT", Role::input)
      .value("INOUT", Role::inout)
      .value("SCALAR", Role::scalar)
      .value("OUTPUT", Role::output)
      .value("RESULT", Role::result)
      .value("TARGET", Role::target)
      .value("OFFSETS", Role::offsets)
      .value("WIDTH", Role::width)
      .value("WORD", Role::word);
  nb::enum_<abi::Update>(module, "Update")
      .value("NONE", abi::Update::none)
      .value("ASSIGN", abi::Update::assign)
      .value("SUM", abi::Update::sum)
      .value("COUNT", abi::Update::count)
      .value("MIN", abi::Update::min)
      .value("MAX", abi::Update::max)
      .value("BIT_OR", abi::Update::bit_or);
}

/// A name of the open file that no library of this process has had. Given one that it knows, dlopen
/// would return that library, whatever file the descriptor now stands for.
std::string new_name_of(int file) {
  static std::uint64_t loads = 0;
  std::string name = "/proc/self/fd/";
  for (std::uint64_t bits = ++loads; bits != 0; bits /= 2) name += bits % 2 != 0 ? "./" : "/";
  return detail::text_of(name, file);
}

/// From memory, so that no folder need allow programs.
detail::CpuEntry* load_entry(const std::string& library, const char* symbol) {
  const int file = memfd_create("kiln-row", MFD_CLOEXEC);
  const std::unique_ptr<const int, void (*)(const int*)> closing(
      &file, [](const int* open) { close(*open); });
  if (file < 0 || write(file, library.data(), library.size()) != std::ssize(library))
    detail::fail("a compiled row cannot be loaded: ", std::strerror(errno));
  void* loaded = dlopen(new_name_of(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
  if (entry == nullptr) detail::fail("a compiled row cannot be loaded: ", dlerror());
  return reinterpret_cast<detail::CpuEntry*>(entry);
}

/// One for each row and set of types.
std::vector<const Kernel*> kernels_of(const Registry& registry) {
  std::vector<const Kernel*> all;
  for (const Kernel& kernel : registry.kernels) {
    if (kernel.code.family->front_end == nullptr && kernel.code.position == 0)
      all.push_back(&kernel);
  }
  return all;
}

nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

}  // namespace

CompiledRow::CompiledRow(const nb::dict& description, const nb::bytes& code)
    : code_(code.c_str(), code.size()) {
  for (const nb::handle p : description["parameters"]) {
    const auto flag = [&](const char* key) { return nb::cast<bool>(p[key]); };
    parameters_.push_back({kept(p["name"]), named<Role>(p["role"]), named<Type>(p["type"]),
                           named<Type>(p["key_type"]), flag("elementwise"), flag("gathered"),
                           flag("multiplied"), flag("wraps"), flag("searched"), flag("indexed"),
                           named<abi::Update>(p["update"])});
  }
  std::vector<Type> fields;
  for (const nb::handle field : description["fields"]) fields.push_back(named<Type>(field));
  shape_ = detail::shape_of(parameters_, fields, nb::cast<bool>(description["ordered"]));
  kernel_.name = kept(description["kernel"]);
  kernel_.pattern = kept(description["row"]);
  kernel_.parameters = parameters_;
  kernel_.code.family = &detail::family_of(kept(description["skeleton"]));
  kernel_.code.size = nb::cast<int>(description["size"]);
  kernel_.code.shape = &shape_;
  if (description["symbol"].is_none())
    kernel_.code.image = reinterpret_cast<const unsigned char*>(code_.data());
  else
    std::ranges::fill(kernel_.code.cpu,
                      load_entry(std::exchange(code_, {}), kept(description["symbol"])));
}

void bind_rows(nb::module_& module) {
  bind_enumerations(module);
  constexpr auto borrowed = nb::rv_policy::reference;
  nb::class_<Kernel>(module, "Kernel")
      .def_ro("row", &Kernel::pattern)
      .def_prop_ro("parameters", [](const Kernel& kernel) {
        nb::list all;
        for (const Parameter& p : kernel.parameters)
          all.append(nb::make_tuple(p.name, p.role, int(p.type), int(p.key_type)));
        return all;
      });
  module.def("built_in_kernels", [] { return kernels_of(*registries().front()); }, borrowed);
  module.def("package_kernels", [] { return kernels_of(kiln_python::registry()); }, borrowed);
  module.def(
      "load_kernel",
      [](const nb::dict& description, const nb::bytes& code) {
        return &(new CompiledRow(description, code))->kernel();
      },
      borrowed);

  module.def("cpu_isa", detail::cpu_isa_name);
  module.def("has_nvrtc", [] { return !detail::locate_nvrtc().empty(); });
  module.def("gpu_arch", [](int ordinal) { return detail::arch_of(Device::cuda(ordinal)); });
  module.def("compile_cuda", [](const std::string& source, int arch) {
    const std::string image = (WithoutGil(), detail::compile_cuda(source, arch));
    return bytes_of(image);
  });
  module.def("cache_load", [](const std::string& key) {
    return bytes_of(detail::DiskCache::from_environment().load(detail::sha256(key)));
  });
  module.def("cache_store", [](const std::string& key, const nb::bytes& content) {
    detail::DiskCache::from_environment().store(detail::sha256(key),
                                                {content.c_str(), content.size()});
  });
}

}  // namespace kiln::python
