#include "ranks/ranks.hpp"

namespace kiln::detail {

/// It is never destroyed, since a thread may still be solving when the program ends.
const std::shared_ptr<Ranks>& Ranks::alone() {
  static const auto* const lone = new std::shared_ptr<Ranks>(std::make_shared<Ranks>());
  return *lone;
}

void Ranks::broadcast(void* data, std::size_t bytes) {
  const auto keep_left = [](void*, const void*, std::size_t, const void*) {};
  reduce(data, bytes, {keep_left});
}

void Ranks::agree() {
  char token = 0;
  broadcast(&token, 1);
}

}  // namespace kiln::detail
