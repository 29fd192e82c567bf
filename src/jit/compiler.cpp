// Loading NVRTC takes far longer than reading a cached kernel, so the cache key identifies the
// compiler by its file, which changes with every version, and the library is loaded only on a miss.
#include "jit/compiler.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "jit/disk_cache.hpp"
#include "jit/sha256.hpp"
#include "jit/skeleton_texts.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace kiln::detail {
namespace {

constexpr std::array fixed_options{"--std=c++20", "--device-as-default-execution-space",
                                   "--fmad=false"};

}  // namespace

std::string locate_nvrtc() {
  std::error_code ignored;
  if (const std::string_view named = environment("KILN_NVRTC"); !named.empty()) {
    return std::filesystem::exists(named, ignored) ? std::string(named) : "";
  }
  // A driver loads no code from a later major version. It does from a later minor one.
  std::vector<std::string> sonames;
  for (int major = driver_major().value_or(13); major >= 12; --major)
    sonames.push_back(text_of("libnvrtc.so.", major));
  const auto under = [](const char* variable, const char* folder) {
    return environment(variable).empty() ? "" : text_of(environment(variable), folder);
  };
  for (const std::string& folder :
       {under("CUDA_HOME", "/lib64"), under("CUDA_HOME", "/lib"), text_of(KILN_CUDA_LIBRARY_DIR),
        under("CONDA_PREFIX", "/lib"), text_of("/usr/local/cuda/lib64")}) {
    for (const std::string& soname : sonames) {
      std::string path = text_of(folder, "/", soname);
      if (!folder.empty() && std::filesystem::exists(path, ignored)) return path;
    }
  }
  for (const std::string& soname : sonames) {
    link_map* map = nullptr;
    void* library = dlopen(soname.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0)
      return map->l_name;
  }
  return "";
}

namespace {

std::string compiler_identity() {
  struct stat file{};
  stat(nvrtc_path().c_str(), &file);
  std::error_code ignored;
  return text_of(std::filesystem::canonical(nvrtc_path(), ignored).string(), " ", file.st_size, " ",
                 file.st_mtime);
}

class Nvrtc {
 public:
  Nvrtc() : library_(dlopen(nvrtc_path().c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (library_ == nullptr)
      fail("NVRTC does not load (", dlerror(), "); set KILN_NVRTC to a working libnvrtc");
    // NVRTC opens its built-ins by name, which finds them only if their folder is on the search
    // path.
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    dlopen((std::filesystem::path(nvrtc_path()).parent_path() /
            text_of("libnvrtc-builtins.so.", major, ".", minor))
               .c_str(),
           RTLD_LAZY | RTLD_LOCAL);
    int count = 0;
    call("nvrtcGetNumSupportedArchs", &count);
    archs_.resize(count);
    call("nvrtcGetSupportedArchs", archs_.data());
  }

  std::string compile(const std::string& source, int arch) const {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : skeleton_texts()) {
      names.push_back(name);
      texts.push_back(text);
    }
    const bool native = std::find(archs_.begin(), archs_.end(), arch) != archs_.end();
    const std::string target = native ? text_of("-arch=sm_", arch) : "-arch=compute_75";
    const std::array options{fixed_options[0], fixed_options[1], fixed_options[2], target.c_str()};
    void* program = nullptr;
    if (call("nvrtcCreateProgram", &program, source.c_str(), "chain.cu",
             static_cast<int>(names.size()), texts.data(), names.data()) != 0) {
      fail("NVRTC cannot start; the host is probably out of memory");
    }
    const bool compiled =
        call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()) == 0;
    const std::string what = !compiled ? "nvrtcGetProgramLog"
                             : native  ? "nvrtcGetCUBIN"
                                       : "nvrtcGetPTX";
    std::size_t size = 0;
    call(what + "Size", program, &size);
    std::string output(size, '\0');
    call(what, program, output.data());
    call("nvrtcDestroyProgram", &program);
    if (!compiled)
      fail(
          "NVRTC could not compile a kernel; for a chain, add its row to a table instead. It "
          "said:\n",
          output.c_str());
    return output;
  }

 private:
  /// Every NVRTC function takes ints and pointers and returns a status, so its header is not
  /// needed.
  template <class... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name.c_str()));
    if (function == nullptr)
      fail(nvrtc_path(), " lacks ", name, "; kiln needs the NVRTC of CUDA 12 or later");
    return function(arguments...);
  }

  void* library_;
  std::vector<int> archs_;
};

}  // namespace

const std::string& nvrtc_path() {
  static const auto& path = *new std::string(locate_nvrtc());
  return path;
}

std::string compile_cuda(const std::string& source, int arch) {
  if (nvrtc_path().empty()) return "";
  const std::string key =
      sha256(text_of(compiler_identity(), "\n", fixed_options[0], fixed_options[1],
                     fixed_options[2], " ", arch, "\n", skeleton_digest(), "\n", source));
  const DiskCache cache = DiskCache::from_environment();
  std::string image = cache.load(key);
  if (!image.empty()) return image;
  static const auto& nvrtc = *new Nvrtc;
  image = nvrtc.compile(source, arch);
  cache.store(key, image);
  return image;
}

}  // namespace kiln::detail
