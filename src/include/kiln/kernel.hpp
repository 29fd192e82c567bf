// Descriptions of kernels. A generated registry holds one for each; the dispatcher needs no more.
#pragma once

#include <kiln/types.hpp>
#include <span>
#include <string_view>

namespace kiln {

enum class Role : std::uint8_t { length, matrix, table, input, inout, scalar, output, result };

struct Parameter {
  const char* name;
  Role role;
  Type type;
  Type key_type;     ///< Of a hash table.
  bool elementwise;  ///< Element i of it belongs to element i of the launch.
  bool gathered;
  bool multiplied;
};

namespace detail {

/// Changes with the layout of anything in this file, or in the skeletons' abi.hpp or tuning.hpp.
constexpr int kernel_abi_version = 1;

struct Family;

/// Sizes in bytes, from which the launch geometry follows.
struct Shape {
  int widest = 0;
  int loaded = 0;
  int out = 0;
  int totals = 0;
};

using CpuEntry = void(const void* launch, const void* operands);

struct Code {
  const Family* family = nullptr;
  int size = 0;  ///< What tells the variants of a family apart, such as a hack size.
  Shape shape;
  int position = 0;  ///< Among the `siblings`: adjacent kernels of one row and type.
  int siblings = 1;
  const char* form = "";
  const unsigned char* image = nullptr;
  CpuEntry* cpu[3] = {};
  const void* program = nullptr;
  mutable void* loaded = nullptr;  ///< The runtime's list of this kernel's GPU functions.
};

}  // namespace detail

struct Kernel {
  const char* name = "";
  const char* pattern = "";  ///< The row that it comes from.
  const char* family = "";
  const char* type = "";
  const char* variant = "";
  std::span<const Parameter> parameters;
  detail::Code code;

  bool runs_on_cpu() const { return code.cpu[0] != nullptr; }
  bool runs_on_cuda() const { return code.image != nullptr; }
};

/// The kernels of one table, in the order of its `KernelId`.
struct KILN_API Registry {
  int abi_version;
  const char* name;  ///< The table's namespace.
  std::span<const Kernel> kernels;

  const Kernel& at(int id) const;
  /// Null if the table has no kernel of that name.
  const Kernel* find(std::string_view kernel_name) const;
};

namespace detail {
KILN_API bool add_registry(const Registry& registry);
}

}  // namespace kiln
