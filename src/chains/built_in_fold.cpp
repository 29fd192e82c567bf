#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

#include <kiln/chain_tree.hpp>

namespace kiln::detail {

const FoldCode& built_in_fold(Fold fold, Type type, bool keeps_type) {
  static const std::span<const FoldCode> folds = built_in_registries().front()->folds;
  const char* name = nullptr;
  for (const FoldCode& code : folds) {
    if (code.number != static_cast<int>(fold)) continue;
    name = code.name;
    if (code.type != type) continue;
    if (keeps_type && code.readings[0].type != type) {
      fail(name, " gives ", code.readings[0].type, ", not ", type,
           "; write chain.fold<kiln::Fold::", name, ">()");
    }
    return code;
  }
  if (name == nullptr) fail("there is no Fold number ", static_cast<int>(fold));
  if (widens(fold, type))
    fail(name, " of ", type, " gives 64 bits; write chain.fold<kiln::Fold::", name, ">()");
  fail(name, " does not take ", type, "; convert the chain with kiln::cast");
}

}  // namespace kiln::detail
