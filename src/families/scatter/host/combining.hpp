// The row behind `HashMap::insert_or_combine`. One kernel serves every aggregate of a width.
#pragma once

#include "families/scatter/targets.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key, class A>
struct Combining : Expression {
  using Inputs = Tuple<Key, typename A::Value>;
  using Own = Tuple<Groups<Key, A>>;

  static KILN_FN void element(auto& /*sink*/, i64 /*i*/, Key key, typename A::Value value,
                              auto& table) {
    table.update(key, value);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
