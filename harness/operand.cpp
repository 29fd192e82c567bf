#include "harness/running.hpp"
#include "harness/samples.hpp"

namespace kiln::harness::reference {
namespace {

Value marked_by(const Value& cause, Value result) {
  result.strays |= cause.strays;
  if (cause.slack > 0) result.slack = anything;
  return result;
}

}  // namespace

Value Operand::operator[](Index i) const {
  return sample->values[sample_of(*parameter, i, length)];
}

Value Operand::gather(const Value& index) const {
  if (index.bits < static_cast<std::uint64_t>(length))
    return marked_by(index, (*this)[static_cast<Index>(index.bits)]);
  return marked_by(index, {.type = parameter->type, .strays = true});
}

/// Products of eighths sum exactly, in any order.
Value Operand::times(const Operand& x, Index row) const {
  Value sum{.type = parameter->type, .is_loose = true};
  bool is_exact = true;
  for (const Sample::Entry& entry : sample->rows[sample_at(row, length)]) {
    Value term = multiply(entry.value, x[static_cast<Index>(entry.column) % columns]);
    is_exact &= is_in_eighths(term);
    sum = add(sum, term);
  }
  return is_exact ? real(sum.type, sum.number()) : sum;
}

Values Operand::across(Index row, const Folding& fold,
                       Borrowed<Values(const Value&, Index)> terms) const {
  Running running(fold, fold.identity);
  for (const Sample::Entry& entry : sample->rows[sample_at(row, length)])
    running.add(loosened(terms(entry.value, static_cast<Index>(entry.column) % columns)));
  return running.total();
}

Value Operand::get(const Value& key, const Value& missing) const {
  const auto entry = sample->table.find(key.bits);
  Value result = marked_by(key, entry != sample->table.end() ? entry->second : missing);
  result.strays |= missing.strays;
  return result;
}

Value Operand::contains(const Value& key) const {
  return marked_by(key, bits(Type::boolean, sample->table.count(key.bits)));
}

/// NaNs go last.
Value Operand::search(const Value& wanted, bool right) const {
  const auto is_below = [](const Value& a, const Value& b) {
    return less(a, b).bits != 0 || (std::isnan(b.number()) && !std::isnan(a.number()));
  };
  Index low = 0;
  for (Index high = length; low < high;) {
    const Index middle = (low + high) / 2;
    if (right ? !is_below(wanted, (*this)[middle]) : is_below((*this)[middle], wanted))
      low = middle + 1;
    else high = middle;
  }
  return marked_by(wanted, position(low));
}

void Operand::update(const Value& place, const Value& value) const {
  judge->update(*this, place, value);
}

void Operand::expect(Index place, const Value& value) const { judge->compare(*this, place, value); }

}  // namespace kiln::harness::reference
