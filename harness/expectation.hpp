// The serial reference for every sink, and how far a float result may be from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>

#include "harness/case.hpp"
#include "harness/typed.hpp"

namespace kiln::harness {

template <class T, class Wide>
bool is_close(T found, Wide expected, double slack) {
  if constexpr (std::is_floating_point_v<T>) {
    if (found == static_cast<T>(expected) || (std::isnan(found) && std::isnan(expected)))
      return true;
    return slack == anything || std::abs(found - expected) <= slack;
  } else {
    return slack == anything || found == expected;
  }
}

/// Empty if `found` is within `slack` of `expected`.
template <class T, class Wide>
std::string compare(std::size_t position, T found, Wide expected, double slack) {
  if (is_close(found, expected, slack)) return "";
  std::ostringstream text;
  text.precision(17);
  text << "element " << position << " is " << +found << ", not " << +expected << " (within "
       << slack << ")";
  return text.str();
}

/// A fold in extended precision, or wrapping, with a bound on what another order of its terms may
/// give.
template <class T>
class Running {
  static constexpr bool is_float = std::is_floating_point_v<T>;
  using Wide = std::conditional_t<is_float, long double, T>;

 public:
  Running(Fold fold, T start, std::size_t n)
      : fold_(fold), value_(start), magnitude_(std::abs(static_cast<double>(start))) {
    // A product rounds at each step. A sum's roundings form trees and short runs, and mostly
    // cancel.
    const auto count = static_cast<double>(n);
    roundings_ = std::numeric_limits<T>::epsilon() *
                 (fold == Fold::prod ? count + 1 : 16 + std::sqrt(count) / 64);
  }

  static T identity(Fold fold) {
    return fold == Fold::min   ? detail::highest<T>
           : fold == Fold::max ? detail::lowest<T>
                               : T(fold == Fold::prod);
  }

  void add(T term, double slack) {
    using Arithmetic = std::conditional_t<is_float, long double, std::uint64_t>;
    const auto a = static_cast<Arithmetic>(value_);
    const auto b = static_cast<Arithmetic>(term);
    if (fold_ == Fold::sum) value_ = static_cast<Wide>(a + b);
    else if (fold_ == Fold::prod) value_ = static_cast<Wide>(std::multiplies<>()(a, b));
    else if (std::isnan(term) || (fold_ == Fold::min ? term < value_ : term > value_))
      value_ = term;
    magnitude_ += std::abs(static_cast<double>(term));
    if (slack > 0)
      slack_ = fold_ == Fold::sum    ? slack_ + slack
               : fold_ == Fold::prod ? slack_ + slack / std::abs(static_cast<double>(term))
                                     : std::max(slack_, slack);
  }

  Wide value() const { return value_; }

  double slack() const {
    if (!is_float || slack_ == anything || fold_ == Fold::min || fold_ == Fold::max) return slack_;
    return fold_ == Fold::sum ? slack_ + roundings_ * magnitude_
                              : (slack_ + roundings_) * std::abs(static_cast<double>(value_)) +
                                    std::numeric_limits<T>::min();
  }

 private:
  Fold fold_;
  Wide value_;
  double magnitude_;
  double slack_ = 0;
  double roundings_;
};

/// Compares what a kernel wrote for one operand with what its column predicts at length n.
template <class T>
std::string first_mistake(const Case& samples, const Column& column, std::size_t n, const T* found,
                          T init) {
  const auto term = [&](std::size_t s) { return from_bits<T>(column.expected[s]); };
  if (column.rule == Rule::final)
    return n == sample_count ? compare(0, *found, term(0), column.slack[0]) : "";
  Running<T> running(column.fold,
                     column.rule == Rule::total ? Running<T>::identity(column.fold) : init, n);
  std::size_t place = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const std::size_t s = sample_at(i);
    if (column.rule == Rule::element || column.rule == Rule::index) {
      if (!samples.keep.empty() && samples.keep[s] == 0) continue;
      const T expected = column.rule == Rule::index ? static_cast<T>(i) : term(s);
      if (!is_close(found[place], expected, column.slack[s]))
        return compare(place, found[place], expected, column.slack[s]);
      ++place;
      continue;
    }
    if (column.rule != Rule::exclusive) running.add(term(s), column.slack[s]);
    if (column.rule != Rule::total && !is_close(found[i], running.value(), running.slack()))
      return compare(i, found[i], running.value(), running.slack());
    if (column.rule == Rule::exclusive) running.add(term(s), column.slack[s]);
  }
  return column.rule == Rule::total ? compare(0, *found, running.value(), running.slack()) : "";
}

}  // namespace kiln::harness
