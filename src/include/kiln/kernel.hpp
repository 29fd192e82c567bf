// Descriptions of kernels. A generated registry holds one for each; the dispatcher needs no more.
#pragma once

#include <kiln/types.hpp>
#include <span>
#include <string_view>

namespace kiln {
namespace abi {
struct Feed;
struct Shape;
enum class Update : unsigned char;
}  // namespace abi

enum class Role : std::uint8_t {
  length,
  matrix,
  table,
  input,
  inout,
  scalar,
  output,
  result,
  target,
  offsets,
  width,
  word  ///< A number or an address that comes with the launch. No table has one.
};

struct Parameter {
  const char* name;
  Role role;
  Type type;
  Type key_type;     ///< Of a hash table.
  bool elementwise;  ///< Element i of it belongs to element i of the launch.
  bool gathered;
  bool multiplied;
  bool wraps = false;  ///< Only the low bits of this integer scalar matter, so it takes any number.
  bool searched = false;
  bool indexed = false;  ///< It is read as x[k], which can be out of range.
  abi::Update update{};  ///< What the row's scatters do to a target or table.
};

namespace detail {

struct Family;

using CpuEntry = void(const void* launch, const void* operands);

struct Code {
  const Family* family = nullptr;
  int size = 0;  ///< What tells the variants of a family apart, such as a hack size.
  const abi::Shape* shape = nullptr;
  int position = 0;  ///< Among the `siblings`: adjacent kernels of one row and type.
  int siblings = 1;
  const char* form = "";
  const unsigned char* image = nullptr;
  CpuEntry* cpu[3] = {};
  const abi::Feed* feed = nullptr;
  mutable void* loaded = nullptr;  ///< The runtime's list of this kernel's GPU functions.
};

/// Something that can be read from a finished fold.
struct Reading {
  const char* name;  ///< Of a field; empty for a built-in fold's result.
  Type type;
};

/// A fold for one type, as a table exports it for chains.
struct FoldCode {
  int number;  ///< Its value of `Fold`, or -1 for a user's.
  Type type;
  const char* name;
  const char* key;         ///< Stands for it in a form, whichever table defines it.
  const char* definition;  ///< A user's fold: its keys, as a table has them.
  const char* cuda;        ///< A struct `ChainFold`.
  std::span<const Type> fields;
  std::span<const Reading> readings;
  std::span<const Parameter> initial;  ///< What a scan with it takes.
  bool commutes;
  CpuEntry* reduce[3];
  CpuEntry* scan[3];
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
  int abi_version;   ///< A digest of the files that define the interface of its kernels.
  const char* name;  ///< The table's namespace.
  std::span<const Kernel> kernels;
  std::span<const detail::FoldCode> folds{};

  const Kernel& at(int id) const;
  /// Null if the table has no kernel of that name.
  const Kernel* find(std::string_view kernel_name) const;
};

namespace detail {
KILN_API bool add_registry(const Registry& registry);
KILN_API const FoldCode& fold_at(const Registry& registry, int position);
}  // namespace detail

}  // namespace kiln
