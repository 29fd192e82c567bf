#include "families/scatter/host/combining.hpp"

#include <map>
#include <mutex>

#include "families/scatter/cpu.hpp"
#include "families/scatter/host/plan.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"

#if KILN_WITH_CUDA
extern "C" const unsigned char kiln_combining_image[];
#else
constexpr const unsigned char* kiln_combining_image = nullptr;
#endif

namespace kiln::detail {
namespace {

using namespace skeleton;

template <class Key, class A>
void run_on_cpu(const void* job, const void* operands) {
  scatter(as<Launch>(job), unpack<Row<Combining<Key, A>>>(operands));
}

/// Float sums have entries of their own: they are the usual case, and the CPU keeps one of f32
/// wider.
bool is_float_sum(Type value, Update how) {
  return (value == Type::f32 || value == Type::f64) && how == Update::sum;
}

template <class Key>
CpuEntry* cpu_entry(Type value, Update how) {
  if (value == Type::f32 && how == Update::sum) return run_on_cpu<Key, Aggregate<f32, Update::sum>>;
  if (value == Type::f64 && how == Update::sum) return run_on_cpu<Key, Aggregate<f64, Update::sum>>;
  return size_of(value) == 4 ? run_on_cpu<Key, AnyAggregate<u32>>
                             : run_on_cpu<Key, AnyAggregate<u64>>;
}

struct CombiningKernel {
  std::string name;
  Parameter parameters[3];
  Shape shape;
  Kernel kernel;

  CombiningKernel(Type key, Type value, Update how)
      : name(text_of("combine_u", 8 * size_of(key), is_float_sum(value, how) ? "_f" : "_u",
                     8 * size_of(value))),
        parameters{
            {"table", Role::table, value, key, false, false, false, false, false, false, how},
            {"keys", Role::input, key, key, true, false, false},
            {"values", Role::input, value, value, true, false, false}},
        shape(shape_of(parameters, {}, false)) {
    CpuEntry* entry = size_of(key) == 4 ? cpu_entry<u32>(value, how) : cpu_entry<u64>(value, how);
    kernel = {.name = name.c_str(),
              .pattern = "HashMap",
              .parameters = parameters,
              .code = {.family = &scatter_family,
                       .shape = &shape,
                       .image = kiln_combining_image,
                       .cpu = {entry, entry, entry}}};
  }
};

}  // namespace

const Kernel& combining_kernel(Type key, Type value, Update how) {
  static auto& mutex = *new Mutex;
  static auto& kernels = *new std::map<std::tuple<Type, Type, Update>, CombiningKernel>;
  const std::lock_guard lock(mutex);
  return kernels.try_emplace({key, value, how}, key, value, how).first->second.kernel;
}

}  // namespace kiln::detail
