// What stands between C's arguments and the library's untyped calls.
#pragma once

#include <kiln/kiln.h>

#include <kiln/dispatch.hpp>

#include "runtime/fail.hpp"

struct kiln_queue : kiln::Queue {};
struct kiln_matrix : kiln::detail::SparseCore {};
struct kiln_hash_map {
  kiln::detail::HashCore core;
  kiln::Type key;
};

namespace kiln::detail::capi {

/// The types of the arrays that stand for a matrix and a table.
constexpr int matrix_type = -1;
constexpr int table_type = -2;

/// Keeps the message of the exception that is being handled.
kiln_status note_failure() noexcept;

template <class F>
kiln_status guarded(F f) noexcept {
  try {
    f();
    return KILN_OK;
  } catch (...) {
    return note_failure();
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) fail("'", name, "' is null");
  return *pointer;
}

/// For an enum whose values are those of C's constants.
template <class Enum>
Enum chosen(int number, Enum last, const char* name) {
  if (number < 0 || number > static_cast<int>(last))
    fail("'", name, "' is ", number, ", which is none of its constants in kiln.h");
  return static_cast<Enum>(number);
}

inline Type type_from(int number, const char* name) { return chosen(number, last_type, name); }
Device device_from(int number);
int number_of(Device device);

/// The second throws unless the array has one of those types.
Range range_from(const kiln_array& array, const char* name);
Range range_from(const kiln_array& array, const char* name, std::initializer_list<Type> types);

Argument argument_of(const kiln_matrix& matrix);

}  // namespace kiln::detail::capi
