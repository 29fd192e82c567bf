// What a row's generated reference is written in. It walks whole arrays, and says what each result
// must hold.
#pragma once

#include <array>
#include <atomic>
#include <kiln/kernel.hpp>
#include <memory>
#include <vector>

#include "harness/value.hpp"

namespace kiln::harness {

struct Sample;

namespace reference {

using Index = std::int64_t;
using Values = std::array<Value, 8>;  ///< The fields of a fold.

/// A function that is borrowed for the length of a call. Unlike std::function, it compiles quickly.
template <class Signature>
class Borrowed;
template <class Result, class... Arguments>
class Borrowed<Result(Arguments...)> {
 public:
  template <class F>
  Borrowed(const F& f)
      : target_(&f), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(target))(arguments...);
        }) {}
  Result operator()(Arguments... arguments) const { return call_(target_, arguments...); }

 private:
  const void* target_;
  Result (*call_)(const void*, Arguments...);
};

struct Folding {
  const char* name;
  bool commutes;
  Values identity;
  Values (*combine)(const Values& left, const Values& right);
};

struct Segment {
  Index number;
  Index begin;
  Index end;
  Index step = 1;  ///< Between its elements: the width, for a column.
};

class Judge;

/// One parameter: what the kernel was given for it, and what the kernel left in it.
struct Operand {
  Value operator[](Index i) const;
  Value value() const { return (*this)[0]; }
  Value gather(const Value& index) const;
  Value times(const Operand& x, Index row) const;
  Values across(Index row, const Folding& fold,
                Borrowed<Values(const Value& entry, Index column)> terms) const;
  Value get(const Value& key, const Value& missing) const;
  Value contains(const Value& key) const;
  Value search(const Value& wanted, bool right) const;
  void expect(Index place, const Value& value) const;
  void update(const Value& place, const Value& value) const;

  Judge* judge = nullptr;
  const Parameter* parameter = nullptr;
  const Sample* sample = nullptr;
  Index length = 0;
  Index columns = 0;  ///< Of a matrix.
  const void* found = nullptr;
  mutable std::atomic<bool> was_expected{false};
  mutable std::atomic<bool> was_pinned{false};
};

class Judge {
 public:
  using Terms = Borrowed<Values(Index)>;
  using Prefixes = Borrowed<void(Index, const Values&)>;

  virtual const Operand& operand(int parameter) const = 0;
  /// Counts a bad gather in it, whether or not the value is then used.
  virtual Value evaluated(const Value& value) = 0;

  virtual void each(Borrowed<void(Index)> element) = 0;
  virtual Values reduce(const Folding& fold, Terms terms) = 0;
  virtual void scan(const Folding& fold, Terms terms, std::initializer_list<Value> initial,
                    bool inclusive, Prefixes take) = 0;
  /// Calls `take(i, place)` for each element that is kept, and gives their count.
  virtual Value select(Borrowed<Value(Index)> keep, Borrowed<void(Index, Index)> take) = 0;

  /// Takes the counter's values one after another.
  virtual Values loop(const Value& start, const Value& stop, const Folding& fold,
                      Borrowed<Values(const Value&)> terms) = 0;

  /// Scatters come from `in_order`, and are compared when the reference ends.
  virtual void in_order(Borrowed<void(Index)> element) = 0;
  virtual bool holds(const Value& guard) = 0;
  virtual void update(const Operand& target, const Value& place, const Value& value) = 0;

  /// `by` is the width, the offsets or the fields of the key. Gives the number of segments.
  virtual Value segments(std::initializer_list<const Operand*> by,
                         Borrowed<void(Segment)> take) = 0;
  virtual void each(Segment segment, Borrowed<void(Index)> element) = 0;
  virtual Values reduce(Segment segment, const Folding& fold, Terms terms) = 0;
  /// The totals of the first 0, 1, 2 and more elements.
  virtual std::vector<Values> prefixes(Segment segment, const Folding& fold, Terms terms) = 0;

  virtual void compare(const Operand& operand, Index place, const Value& expected) = 0;

 protected:
  ~Judge() = default;
};

}  // namespace reference

using Reference = void (*)(reference::Judge& judge);

}  // namespace kiln::harness
