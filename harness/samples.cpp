// Floats are mostly small multiples of 1/8, so that sums and products are exact and an error cannot
// hide in rounding.
#include "harness/samples.hpp"

#include <algorithm>
#include <string_view>

#include "harness/verdict.hpp"

#include "runtime/family.hpp"

namespace kiln::harness {
namespace {

using reference::Value;

/// Each later one suits more functions; in the last, even a long product stays finite.
enum class Style : std::uint8_t { either_sign, positive, below_one, near_one };
constexpr int styles = 4;

class Drawer {
 public:
  explicit Drawer(std::uint64_t seed) : state_(seed) {}

  Value value(Type type, Style style) {
    if (type == Type::boolean) return reference::bits(type, between(0, 1));
    if (Value{.type = type}.is_float()) return reference::real(type, number(style));
    const bool is_signed = reference::bits(type, -1).number() < 0;
    if (style == Style::either_sign && between(0, 6) == 0) {
      const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
      const std::uint64_t extremes[] = {top, top - 1, ~std::uint64_t{0}, 0, scramble(++state_)};
      return reference::bits(type, extremes[between(0, 4)]);
    }
    const int last = sample_count - 1;
    return reference::bits(type,
                           between(is_signed && style == Style::either_sign ? -last : 0, last));
  }

  Sample sample(const Parameter& parameter, Style style) {
    constexpr int row_lengths[] = {0, 1, 2, 3, 3, 5, 6, 9, 12, 17, 33, 60};
    Sample sample;
    for (std::size_t k = 0; k < sample_count; ++k) {
      const Value drawn = value(parameter.type, style);
      if (parameter.role == Role::table) {
        sample.table[value(parameter.key_type, style).bits] = drawn;
      } else if (parameter.role == Role::matrix) {
        for (auto& entry : sample.rows.emplace_back(row_lengths[between(0, 11)]))
          entry = {std::size_t(between(0, sample_count - 1)), value(parameter.type, style)};
      } else if (parameter.role != Role::scalar || drawn.bits != 0) {
        sample.values.push_back(drawn);
      }
    }
    if (parameter.searched)
      std::ranges::sort(sample.values,
                        [](const Value& a, const Value& b) { return less(a, b).bits != 0; });
    return sample;
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(scramble(++state_) % (high - low + 1));
  }

  double number(Style style) {
    const double sign = between(0, 1) == 0 ? -1 : 1;
    const auto count = static_cast<double>(between(1, style == Style::below_one ? 7 : 32));
    if (style == Style::near_one) return 1 + sign * count * 0x1p-20;
    return (style == Style::either_sign ? sign : 1) * count / 8;
  }

  std::uint64_t state_;
};

/// Redraws each element until its results tell something; a select should keep every other one.
void settle(const Kernel& kernel, Samples& samples, Drawer& drawer) {
  constexpr int rounds = 60;
  for (int round = 0; round < rounds; ++round) {
    const Verdict verdict = probe(kernel, samples, sample_count);
    bool is_settled = true;
    for (std::size_t i = 0; i < sample_count; ++i) {
      const bool is_balanced = verdict.kept.empty() || verdict.kept[i] == (i % 2 == 1);
      if (verdict.tells[i] && (is_balanced || round > rounds / 2)) continue;
      for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
        const Parameter& p = kernel.parameters[k];
        if (!p.elementwise || p.role == Role::output || p.gathered || p.multiplied) continue;
        samples.parameters[k].values[i] = drawer.value(p.type, Style(round / 8 % (styles - 1)));
        is_settled = false;
      }
    }
    if (is_settled) return;
  }
}

Samples choose(const Kernel& kernel) {
  constexpr std::size_t long_run = 1500;
  std::uint64_t seed = 0;
  for (const char letter : std::string_view(kernel.name)) seed = scramble(seed + letter);
  Drawer drawer(seed);
  Samples best;
  double best_score = -1;
  for (int attempt = 0; attempt < 2 * styles && best_score < 1; ++attempt) {
    Samples samples;
    for (const Parameter& parameter : kernel.parameters)
      samples.parameters.push_back(drawer.sample(parameter, Style(attempt % styles)));
    settle(kernel, samples, drawer);
    const Verdict verdict = probe(kernel, samples, long_run);
    samples.strays = verdict.strays;
    samples.is_endless = verdict.is_endless;
    const auto telling = std::count(verdict.tells.begin(), verdict.tells.end(), true);
    const double share = static_cast<double>(telling) / long_run;
    const double score = (share + (verdict.ends_well ? 1 : 0)) / 2;
    if (score <= best_score) continue;
    best = std::move(samples);
    best_score = score;
  }
  return best;
}

}  // namespace

const Samples& samples_of(const Kernel& kernel) {
  static std::map<const Kernel*, Samples> chosen;
  const Kernel* first = &kernel - kernel.code.position;
  if (!chosen.contains(first)) chosen.emplace(first, choose(*first));
  return chosen.at(first);
}

bool folds_columns(const Kernel& kernel) {
  return std::string_view(kernel.code.family->name) == "columns";
}

std::int64_t width_for(std::size_t n) {
  constexpr std::size_t limits[] = {8, 100, 3000, 1 << 20};
  std::size_t width = std::clamp<std::size_t>(n, 1, limits[scramble(n) % 4]);
  while (n % width != 0) --width;
  return static_cast<std::int64_t>(width);
}

std::vector<std::int64_t> offsets_for(std::size_t n) {
  constexpr std::size_t lengths[] = {0, 0, 1, 1, 2, 3, 5, 8, 21, 70};
  std::vector<std::int64_t> offsets{0, 0};
  for (std::size_t end = 0; end < n;) {
    const std::uint64_t drawn = scramble(n + offsets.size());
    end = std::min(n, end + (drawn % 200 == 0 ? n / 5 : lengths[drawn % 10]));
    offsets.push_back(static_cast<std::int64_t>(end));
  }
  offsets.push_back(offsets.back());
  return offsets;
}

/// A target has few bins at odd lengths, and many at even ones.
std::size_t length_of(const Kernel& kernel, const Parameter& parameter, std::size_t n) {
  const auto has = [&](Role role) {
    return std::ranges::count(kernel.parameters, role, &Parameter::role) > 0;
  };
  if (parameter.elementwise || parameter.role == Role::matrix) return n;
  if (parameter.role == Role::offsets) return offsets_for(n).size();
  if (parameter.role == Role::output && folds_columns(kernel)) return width_for(n);
  if (parameter.role == Role::output)
    return has(Role::offsets) ? offsets_for(n).size() - 1 : has(Role::width) ? n / width_for(n) : n;
  if (parameter.role == Role::target && n % 2 == 1) return sample_count;
  if (parameter.gathered || parameter.role == Role::target) return std::max(n, sample_count);
  return parameter.multiplied ? columns_for(kernel, n) : 1;
}

std::size_t columns_for(const Kernel& kernel, std::size_t n) {
  const auto is_both = [](const Parameter& p) { return p.multiplied && p.elementwise; };
  return std::ranges::any_of(kernel.parameters, is_both) ? n : sample_count;
}

}  // namespace kiln::harness
