// A map that searches a sorted vector. The caches keep the first steps by themselves.
#pragma once

#include "families/map/cpu.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T>
using Staged = Gathered<T>;

template <class Row>
inline void search(const Launch& launch, Row row) {
  map(launch, row);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
