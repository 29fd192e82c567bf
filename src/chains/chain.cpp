// Decides how a chain runs: through a table's row, a kernel compiled now, or the CPU interpreter.
#include <deque>
#include <map>
#include <mutex>

#include "chains/form.hpp"
#include "chains/interpreted.hpp"
#include "chains/record.hpp"
#include "jit/compiler.hpp"
#include "kernels/shape.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::detail {
namespace {

/// The kernel of a chain that has no row. It lives as long as the process.
struct MadeKernel {
  Mutex making;
  std::atomic<bool> is_made = false;
  Kernel kernel;
  std::vector<Parameter> parameters;
  std::string image;
  abi::Shape shape{};
  std::optional<Interpreted> interpreted;
};

bool jit_is_allowed() {
  const std::string_view setting = environment("KILN_JIT");
  if (!setting.empty() && setting != "on" && setting != "off")
    fail("KILN_JIT is '", setting, "'; use on or off");
  return setting != "off";
}

/// Why a GPU cannot compile a chain, or empty.
std::string obstacle() {
  if (!jit_is_allowed()) return "KILN_JIT is off";
  return nvrtc_path().empty() ? "no NVRTC (libnvrtc) that suits the driver was found; install one, "
                                "or set KILN_NVRTC to its path"
                              : "";
}

[[noreturn]] void demand_row(const Listing& listing, const std::string& cause) {
  fail("no table has a row for this chain, and ", cause, ". Add this row to a table:\n\n",
       table_text(listing));
}

void make_kernel(MadeKernel& made, const Listing& listing, Device device) {
  record_row(listing);
  made.parameters = listing.parameters;
  made.shape = listing.shape();
  made.kernel = {"chain",
                 "chain",
                 "chain",
                 name_of(listing.type()),
                 "",
                 made.parameters,
                 {.family = &listing.family(), .shape = &made.shape}};
  Code& code = made.kernel.code;
  if (device.backend == Backend::cuda) {
    if (const std::string cause = obstacle(); !cause.empty()) demand_row(listing, cause);
    made.image = compile_cuda(cuda_source(listing), gpu_at(device.ordinal).properties().arch);
    code.image = reinterpret_cast<const unsigned char*>(made.image.c_str());
  } else {
    code.feed = made.interpreted.emplace(listing).feed();
    std::fill(std::begin(code.cpu), std::end(code.cpu), made.interpreted->sink());
  }
  made.is_made = true;
}

/// What sets a made kernel apart. `text` gives each string of it.
template <class Text>
auto key_of(const Canonical& chain, const Sink& sink, Device device, Text text) {
  const auto [steps, roots] = chain.key();
  return std::tuple(text(steps), text(roots), text(sink.kind), device.backend, device.ordinal,
                    sink.family, sink.fold, sink.reading);
}

const Kernel& made_kernel(const Canonical& chain, const Sink& sink, Device device) {
  static auto& mutex = *new Mutex;
  static auto& texts = *new std::deque<std::string>;
  const auto borrowed = [](std::string_view text) { return text; };
  const auto kept = [](std::string_view text) {
    return std::string_view(texts.emplace_back(text));
  };
  auto key = key_of(chain, sink, device, borrowed);
  static auto& kernels = *new std::map<decltype(key), MadeKernel>;
  // A loop that calls one chain takes no lock.
  thread_local const std::pair<const decltype(key), MadeKernel>* last = nullptr;
  if (last != nullptr && last->first == key) return last->second.kernel;

  std::unique_lock lock(mutex);
  auto found = kernels.find(key);
  if (found == kernels.end()) found = kernels.try_emplace(key_of(chain, sink, device, kept)).first;
  MadeKernel& made = found->second;
  lock.unlock();
  if (!made.is_made) {
    const std::lock_guard making(made.making);
    if (!made.is_made) make_kernel(made, Listing(chain, sink), device);
  }
  last = &*found;
  return made.kernel;
}

/// The length and device of a chain. Where the chain leaves them open, its queue or output decides.
struct Placement {
  std::size_t length;
  Device device;

  Placement(Roots roots, const Queue* queue, std::initializer_list<Argument> rest) {
    Node whole;
    for (const Tree& root : roots) {
      require_fit(*root.get(), "a fold");
      merge_extent(whole, *root.get());
    }
    if (!whole.device && queue != nullptr) whole.device = queue->device();
    for (const Argument& argument : rest) {
      const RawArgument& raw = Access::raw(argument);
      if (raw.kind == ArgumentKind::write && whole.length == Tree::no_length)
        whole.length = raw.range.size;
      if (raw.kind != ArgumentKind::value && !whole.device) whole.device = raw.range.device;
    }
    if (whole.length == Tree::no_length)
      fail(
          "this chain holds no vector, so it has no length; give one, as in kiln::constant(value, "
          "length)");
    length = whole.length;
    device = device_of(whole);
  }
};

const Kernel& resolve(Roots roots, const Sink& sink, const Placement& place,
                      std::initializer_list<Argument> rest, Arguments& arguments) {
  const Kernel* kernel =
      find_row(roots, sink, place.length, place.device.backend, arguments).kernel;
  if (kernel == nullptr) {
    const Canonical chain(roots);
    if (sink.table_only) {
      const Listing listing(chain, sink);
      record_row(listing);
      demand_row(listing, "fused_collect and fused_reduce insist on one");
    }
    kernel = &made_kernel(chain, sink, place.device);
    chain.add_arguments(place.length, arguments);
  }
  const auto next = [&] { return kernel->parameters[arguments.size()]; };
  if (sink.has_initial && next().role != Role::scalar)
    fail("a scan with ", sink.fold->name, " takes no initial value");
  while (!sink.has_initial && next().role == Role::scalar)
    arguments.push_back(Access::raw(Absent{next().type}));
  for (const Argument& argument : rest) arguments.push_back(Access::raw(argument));
  return *kernel;
}

}  // namespace

void run_chain(Queue* queue, Roots roots, const Sink& sink, std::initializer_list<Argument> rest) {
  const Placement place(roots, queue, rest);
  Arguments arguments;
  const Kernel& kernel = resolve(roots, sink, place, rest, arguments);
  run_row(queue, kernel, arguments, false);
}

Results call_chain(Roots roots, const Sink& sink, std::initializer_list<Argument> rest) {
  const Placement place(roots, nullptr, rest);
  Arguments arguments;
  const Kernel& kernel = resolve(roots, sink, place, rest, arguments);
  return call_row(kernel, arguments);
}

std::string explain_chain(Roots roots, const Sink& sink) {
  const Node& value = *roots[0].get();
  const Device device = device_of(value);
  Arguments arguments;
  if (const Match match = find_row(roots, sink, 0, device.backend, arguments);
      match.kernel != nullptr) {
    return text_of("table: the kernel ", match.kernel->name, " of the row ", match.table->name,
                   "::", match.kernel->pattern, ", on ", device);
  }
  const std::string cause = device.backend == Backend::cuda ? obstacle() : "";
  const std::string path =
      device.backend == Backend::cpu ? "interpreter: evaluated in blocks, on cpu"
      : cause.empty() ? text_of("nvrtc: compiled on first use and then cached, on ", device)
                      : "error: it has no row, and " + cause;
  return text_of(path, ". This row would build it ahead of time:\n\n",
                 table_text(Listing(Canonical(roots), sink)));
}

}  // namespace kiln::detail
