#pragma once

#include <deque>
#include <kiln/kernel.hpp>
#include <string>
#include <vector>

#include "kernels/shape.hpp"
#include "python/native/arrays.hpp"

namespace kiln::python {

/// A row that was compiled at run time, as the descriptor that a built one has. It is never
/// destroyed, since the runtime keeps its loaded functions.
class CompiledRow {
 public:
  /// `description` is from generator/at_run_time.py. `code` is a GPU's image, or a shared library.
  CompiledRow(const nb::dict& description, const nb::bytes& code);

  const Kernel& kernel() const { return kernel_; }

 private:
  const char* kept(nb::handle text) { return texts_.emplace_back(nb::str(text).c_str()).c_str(); }

  std::deque<std::string> texts_;
  std::string code_;
  std::vector<Parameter> parameters_;
  abi::Shape shape_;
  Kernel kernel_;
};

void bind_rows(nb::module_& module);

}  // namespace kiln::python
