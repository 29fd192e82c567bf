// Runs what the array compiler has planned: see kiln/_lazy/program.py, whose records these read.
// That code has checked every shape and overlap, so a launch here only fills in addresses.
#pragma once

#include "python/native/call.hpp"

namespace kiln::python {

/// An array of any strides, which it keeps alive.
struct Memory {
  Memory(nb::handle given, const char* name)
      : object(nb::borrow(given)), array(import_strided(given, name)) {}

  nb::object object;
  Array array;

  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(array.range.data); }
};

enum class From : std::uint8_t { constant, number, buffer, fault_flag, absent };

class Program {
 public:
  explicit Program(nb::handle record);

  /// The buffers are the leaves, and then the allocations. Gives the latter.
  std::vector<nb::object> run(const Memory& like, std::span<const Memory* const> leaves,
                              const nb::list& numbers) const;

 private:
  /// Where one argument of a kernel comes from.
  struct Source {
    From kind;
    std::size_t slot;
    std::uint64_t bits;  ///< A constant, or the bytes from a buffer's start.
    std::size_t size;
  };

  struct Launch {
    const Kernel* kernel;
    std::size_t n;
    bool in_place;
    std::vector<Source> sources;
  };

  struct Allocation {
    std::vector<std::int64_t> shape;
    Type type;
  };

  void start(Call& call, const Launch& launch, const std::vector<std::uintptr_t>& buffers,
             const nb::list& numbers) const;

  std::vector<Allocation> allocations_;
  std::vector<Launch> launches_;
  bool checks_;
  std::vector<std::size_t> written_;
  bool is_long_ = false;
};

}  // namespace kiln::python
