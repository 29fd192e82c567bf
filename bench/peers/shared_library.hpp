// A peer's library is opened at run time, so that kiln-bench starts where it is missing.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace kiln::bench::peers {

class SharedLibrary {
 public:
  explicit SharedLibrary(std::initializer_list<std::string> names) {
    for (const std::string& name : names)
      handle_ = handle_ != nullptr ? handle_ : dlopen(name.c_str(), RTLD_LAZY);
  }
  explicit operator bool() const { return handle_ != nullptr; }

  /// As the name of its file gives it.
  std::string version() const {
    link_map* loaded = nullptr;
    dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
    const std::string file = std::filesystem::canonical(loaded->l_name).filename();
    return file.substr(file.find(".so.") + 4);
  }

  template <class Function>
  Function* function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(std::string("a peer's library lacks ") + name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

template <class Status>
void check_status(Status status, const char* what) {
  if (static_cast<int>(status) != 0)
    throw std::runtime_error(std::string(what) + " failed with status " +
                             std::to_string(static_cast<int>(status)));
}

}  // namespace kiln::bench::peers

/// Calls a function that a header declares, looking it up once, and throws unless it returns 0.
#define KILN_PEER_CALL(library, name, ...)                                   \
  do {                                                                       \
    static auto* const resolved = (library).function<decltype(name)>(#name); \
    kiln::bench::peers::check_status(resolved(__VA_ARGS__), #name);          \
  } while (false)
