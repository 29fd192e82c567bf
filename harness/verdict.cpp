// The elements are cut into chunks, or segments, which threads walk in order.
#include "harness/verdict.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "harness/running.hpp"
#include "harness/scattered.hpp"

namespace kiln::harness {
namespace {

using namespace reference;

constexpr Index chunk_size = 4096;
constexpr Index longest_loop = 1 << 14;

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
      operand.length = static_cast<Index>(length_of(kernel, kernel.parameters[k], n));
      operand.columns = static_cast<Index>(columns_for(kernel, n));
      operand.found = found.empty() ? nullptr : found[k];
      if (operand.parameter->update != abi::Update{}) targets_.emplace(&operand, operand);
    }
    verdict_.count = n;
    if (probes) verdict_.tells.assign(n, true);
  }

  Verdict run() {
    reference_of(kernel_)(*this);
    for (const auto& [operand, scattered] : targets_) {
      verdict_.is_blind |= is_unsure_ || !scattered.is_touched();
      verdict_.ends_well &= scattered.is_touched();
      if (const auto mistake = scattered.mistake(); mistake && !is_unsure_)
        report(0, std::string("'") + operand->parameter->name + "': " + *mistake);
    }
    verdict_.strays = strays_;
    verdict_.is_endless = is_endless_;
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

  Values loop(const Value& start, const Value& stop, const Folding& fold,
              Borrowed<Values(const Value&)> terms) override {
    const auto first = static_cast<Index>(start.bits);
    const auto end = static_cast<Index>(stop.bits);
    const bool is_long = first < end && stop.bits - start.bits > longest_loop;
    if (is_long) is_endless_ = true;
    Values total = fold.identity;
    bool strays = start.strays || stop.strays;
    for (Index j = first; j < end && !is_long; ++j) {
      const Values term = terms(position(j));
      strays |= std::ranges::any_of(term, &Value::strays);
      total = fold.combine(total, term);
    }
    for (Value& field : total) {
      field.strays |= strays;
      if (is_long || start.slack + stop.slack > 0) field.slack = anything;
    }
    return total;
  }

  void in_order(Borrowed<void(Index)> element) override { each({0, 0, n_}, element); }

  bool holds(const Value& guard) override {
    is_unsure_ |= note(guard).slack > 0;
    return guard.bits != 0;
  }

  void update(const Operand& target, const Value& place, const Value& value) override {
    const bool is_outside =
        target.parameter->role == Role::target && place.bits >= std::uint64_t(target.length);
    is_unsure_ |= note(place).slack > 0;
    note(value);
    if (is_outside) note({.strays = true});
    else targets_.at(&target).update(place.bits, value);
  }

  Value segments(std::initializer_list<const Operand*> by, Borrowed<void(Segment)> take) override {
    const Role role = (*by.begin())->parameter->role;
    const Index width = width_for(n_);
    if (folds_columns(kernel_)) {
      for (Index k = 0; k < width; ++k) take({k, k, n_, width});
      verdict_.count = width;
      return position(width);
    }
    std::vector<Index> cuts = role == Role::offsets ? offsets_for(n_) : std::vector<Index>{0};
    for (Index i = 1; i <= n_ && role != Role::offsets; ++i) {
      const auto changes = [&](const Operand* key) {
        return not_equal((*key)[i - 1], (*key)[i]).bits != 0;
      };
      if (role == Role::width ? i % width == 0 : i == n_ || std::ranges::any_of(by, changes))
        cuts.push_back(i);
    }
    const auto count = static_cast<Index>(cuts.size()) - 1;
#pragma omp parallel for schedule(dynamic, 16) if (!probes_ && chunks() > 1)
    for (Index k = 0; k < count; ++k) take({k, cuts[k], cuts[k + 1]});
    verdict_.count = count;
    return position(count);
  }

  void each(Segment segment, Borrowed<void(Index)> element) override {
    for (Index i = segment.begin; i < segment.end; i += segment.step) {
      if (probes_) current_ = i;
      element(i);
    }
    if (probes_) current_ = -1;
  }

  Values reduce(Segment segment, const Folding& fold, Terms terms) override {
    Running running(fold, fold.identity);
    walk(segment, fold, terms, [&](const Values& term) { running.add(term); });
    return running.total();
  }

  std::vector<Values> prefixes(Segment segment, const Folding& fold, Terms terms) override {
    Running running(fold, fold.identity);
    std::vector<Values> all{running.total()};
    walk(segment, fold, terms, [&](const Values& term) {
      running.add(term);
      all.push_back(running.total());
    });
    return all;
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

  Segment range_of(Index chunk) const {
    return {chunk, chunk * chunk_size, std::min(n_, (chunk + 1) * chunk_size)};
  }
  void each_in(Index chunk, Borrowed<void(Index)> element) { each(range_of(chunk), element); }

  /// Near the launch's start it also checks the fold's laws.
  void walk(Segment segment, const Folding& fold, Terms terms, Borrowed<void(const Values&)> take) {
    for (Index i = segment.begin; i + 2 < std::min<Index>(segment.end, sample_count); ++i) {
      if (const char* law =
              broken_law(fold, loosened(terms(i)), loosened(terms(i + 1)), loosened(terms(i + 2))))
        report(-1, std::string("the fold ") + fold.name + " " + law);
    }
    each(segment, [&](Index i) {
      const Values term = terms(i);
      for (const Value& field : term) note(field);
      take(loosened(term));
    });
  }

  std::vector<Values> chunk_totals(const Folding& fold, Terms terms) {
    std::vector<Values> totals(chunks());
    each_chunk([&](Index chunk) { totals[chunk] = reduce(range_of(chunk), fold, terms); });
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
  std::map<const Operand*, Scattered> targets_;
  bool is_unsure_ = false;  ///< Of where the scatters go.
  std::atomic<bool> strays_ = false;
  std::atomic<bool> is_endless_ = false;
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
