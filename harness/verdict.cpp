// The elements are cut into chunks, which threads walk in order. A fold is summed as a balanced
// tree, so that the slack of its result grows only with the logarithm of the length.
#include "harness/verdict.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

namespace kiln::harness {
namespace {

using namespace reference;

constexpr Index chunk_size = 4096;

Values loosened(Values values) {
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
const char* broken_law(const Folding& fold, const Values& a, const Values& b, const Values& c) {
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

class Walker final : public Judge {
 public:
  Walker(const Kernel& kernel, const Samples& samples, std::size_t n,
         std::span<const void* const> found, bool probes)
      : kernel_(kernel),
        n_(static_cast<Index>(n)),
        probes_(probes),
        operands_(kernel.parameters.size()) {
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      Operand& operand = operands_[k];
      operand.judge = this;
      operand.parameter = &kernel.parameters[k];
      operand.sample = &samples.parameters[k];
      operand.length = static_cast<Index>(length_of(kernel.parameters[k], n));
      operand.found = found.empty() ? nullptr : found[k];
    }
    verdict_.count = n;
    if (probes) verdict_.tells.assign(n, true);
  }

  Verdict run() {
    reference_of(kernel_)(*this);
    verdict_.strays = strays_;
    for (const Operand& operand : operands_)
      verdict_.is_blind |= operand.was_expected && !operand.was_pinned;
    return verdict_;
  }

  const Operand& operand(int parameter) const override { return operands_[parameter]; }

  Value evaluated(const Value& value) override {
    if (value.strays) note(value);
    return value;
  }

  void each(Borrowed<void(Index)> element) override {
    each_chunk([&](Index chunk) { each_in(chunk, element); });
  }

  Values reduce(const Folding& fold, Terms terms) override {
    Running running(fold, fold.identity);
    for (const Values& total : chunk_totals(fold, terms)) running.add(total);
    return running.total();
  }

  void scan(const Folding& fold, Terms terms, std::initializer_list<Value> initial, bool inclusive,
            Prefixes take) override {
    Values start = fold.identity;
    std::copy(initial.begin(), initial.end(), start.begin());
    Running chunks(fold, start);
    std::vector<Values> before = chunk_totals(fold, terms);
    for (Values& total : before) chunks.add(std::exchange(total, chunks.total()));
    each_chunk([&](Index chunk) {
      Running running(fold, before[chunk]);
      each_in(chunk, [&](Index i) {
        if (!inclusive) take(i, running.total());
        running.add(loosened(terms(i)));
        if (inclusive) take(i, running.total());
      });
    });
  }

  Value select(Borrowed<Value(Index)> keep, Borrowed<void(Index, Index)> take) override {
    std::vector<Index> before(chunks() + 1);
    std::atomic<bool> is_unsure = false;
    each_chunk([&](Index chunk) {
      Index kept = 0;
      each_in(chunk, [&](Index i) {
        const Value keeps = note(keep(i));
        if (keeps.slack > 0) is_unsure = true;
        if (probes_) verdict_.kept.push_back(keeps.bits != 0);
        kept += static_cast<Index>(keeps.bits);
      });
      before[chunk + 1] = kept;
    });
    std::partial_sum(before.begin(), before.end(), before.begin());
    verdict_.count = before.back();
    Value count = position(before.back());
    if (is_unsure) count.slack = anything;
    if (is_unsure && !probes_) return count;
    each_chunk([&](Index chunk) {
      Index place = before[chunk];
      each_in(chunk, [&](Index i) {
        if (keep(i).bits != 0) take(i, place++);
      });
    });
    return count;
  }

  void compare(const Operand& operand, Index place, const Value& expected) override {
    note(expected);
    if (!operand.was_expected) operand.was_expected = true;
    if (!operand.was_pinned && expected.slack != anything) operand.was_pinned = true;
    if (operand.found == nullptr) return;
    const Type type = operand.parameter->type;
    const Value found = load(type, static_cast<const char*>(operand.found) + place * size_of(type));
    if (expected.admits(found) || place > first_mistake_) return;
    report(place,
           std::string("'") + operand.parameter->name + "': " + expected.mismatch(place, found));
  }

 private:
  Index chunks() const { return (n_ + chunk_size - 1) / chunk_size; }

  void each_chunk(Borrowed<void(Index)> work) const {
#pragma omp parallel for schedule(dynamic) if (!probes_ && chunks() > 1)
    for (Index chunk = 0; chunk < chunks(); ++chunk) work(chunk);
  }

  void each_in(Index chunk, Borrowed<void(Index)> element) {
    for (Index i = chunk * chunk_size; i < std::min(n_, (chunk + 1) * chunk_size); ++i) {
      if (probes_) current_ = i;
      element(i);
    }
    if (probes_) current_ = -1;
  }

  std::vector<Values> chunk_totals(const Folding& fold, Terms terms) {
    for (Index i = 0; i + 2 < std::min<Index>(n_, sample_count); ++i) {
      if (const char* law =
              broken_law(fold, loosened(terms(i)), loosened(terms(i + 1)), loosened(terms(i + 2))))
        report(-1, std::string("the fold ") + fold.name + " " + law);
    }
    std::vector<Values> totals(chunks());
    each_chunk([&](Index chunk) {
      Running running(fold, fold.identity);
      each_in(chunk, [&](Index i) {
        const Values term = terms(i);
        for (const Value& field : term) note(field);
        running.add(loosened(term));
      });
      totals[chunk] = running.total();
    });
    return totals;
  }

  /// Every value that the kernel must compute passes through here.
  Value note(const Value& value) {
    if (value.strays) strays_ = true;
    if (!probes_ || value.is_telling()) return value;
    if (current_ >= 0) verdict_.tells[current_] = false;
    else verdict_.ends_well = false;
    return value;
  }

  void report(Index place, const std::string& mistake) {
    const std::lock_guard lock(mutex_);
    if (place >= first_mistake_) return;
    first_mistake_ = place;
    verdict_.mistake = std::string(kernel_.name) + ", n = " + std::to_string(n_) + ", " + mistake;
  }

  const Kernel& kernel_;
  Index n_;
  bool probes_;
  std::vector<Operand> operands_;
  Index current_ = -1;
  std::atomic<bool> strays_ = false;
  std::atomic<Index> first_mistake_ = detail::highest<Index>;
  std::mutex mutex_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Kernel& kernel, const Samples& samples, std::size_t n,
              std::span<const void* const> found) {
  return Walker(kernel, samples, n, found, false).run();
}

Verdict probe(const Kernel& kernel, const Samples& samples, std::size_t n) {
  return Walker(kernel, samples, n, {}, true).run();
}

}  // namespace kiln::harness
