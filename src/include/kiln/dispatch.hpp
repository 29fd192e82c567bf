// Running a kernel by its description. The typed functions of every table end here.
#pragma once

#include <kiln/argument.hpp>
#include <kiln/error.hpp>
#include <kiln/hash_map.hpp>
#include <kiln/results.hpp>
#include <kiln/sparse_matrix.hpp>

namespace kiln {

/// Runs exactly this kernel, with one argument for each of its parameters.
KILN_API void dispatch(Queue& queue, const Kernel& kernel, std::span<const Argument> arguments);
inline void dispatch(Queue& queue, const Kernel& kernel,
                     std::initializer_list<Argument> arguments) {
  dispatch(queue, kernel, std::span<const Argument>(arguments.begin(), arguments.size()));
}

/// kiln's own table, those built in with -Dpatterns, and those whose header the program includes.
KILN_API std::vector<const Registry*> registries();

/// Takes "dot_f32", or "mine::saxpy_f32" to say which table. Throws if there is no such kernel.
KILN_API const Kernel& find_kernel(std::string_view name);

namespace detail {

/// Like `dispatch`, but a matrix picks among the kernel's siblings.
KILN_API void run(Queue& queue, const Kernel& kernel, std::initializer_list<Argument> arguments);

/// The short form: takes the arguments up to the outputs, and allocates those.
KILN_API Results call(const Kernel& kernel, std::initializer_list<Argument> arguments);

}  // namespace detail
}  // namespace kiln
