// Folds for the references. Each is summed as a balanced tree, so that the slack of its result
// grows only with the logarithm of the length.
#pragma once

#include <algorithm>

#include "harness/judge.hpp"

namespace kiln::harness::reference {

inline Values loosened(Values values) {
  for (Value& value : values) value.is_loose = true;
  return values;
}

/// A fold of the terms so far: the totals of ever smaller runs, one for each bit of their count.
class Running {
 public:
  Running(const Folding& fold, const Values& start) : fold_(fold), start_(loosened(start)) {}

  void add(Values term) {
    for (Index bits = count_++; (bits & 1) != 0; bits >>= 1) {
      term = fold_.combine(runs_.back(), term);
      runs_.pop_back();
    }
    prefixes_.resize(std::min(prefixes_.size(), runs_.size()));
    runs_.push_back(term);
  }

  const Values& total() {
    while (prefixes_.size() < runs_.size())
      prefixes_.push_back(fold_.combine(last_prefix(), runs_[prefixes_.size()]));
    return last_prefix();
  }

 private:
  const Values& last_prefix() const { return prefixes_.empty() ? start_ : prefixes_.back(); }

  const Folding& fold_;
  Values start_;
  Index count_ = 0;
  std::vector<Values> runs_;
  std::vector<Values> prefixes_;  ///< Through each of the first runs.
};

/// What a user's fold gets wrong on three terms, or null. A kernel's result would be arbitrary.
inline const char* broken_law(const Folding& fold, const Values& a, const Values& b,
                              const Values& c) {
  const auto same = [](const Values& left, const Values& right) {
    return std::ranges::equal(left, right, &Value::admits);
  };
  const auto combine = fold.combine;
  const Values identity = loosened(fold.identity);
  if (!same(combine(identity, a), a) || !same(combine(a, identity), a))
    return "does not leave a value unchanged beside its identity";
  if (!same(combine(combine(a, b), c), combine(a, combine(b, c)))) return "is not associative";
  return fold.commutes && !same(combine(a, b), combine(b, a)) ? "does not commute" : nullptr;
}

}  // namespace kiln::harness::reference
