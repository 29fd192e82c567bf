#include "harness/samples.hpp"

namespace kiln::harness::reference {
namespace {

Value marked_by(const Value& cause, Value result) {
  result.strays |= cause.strays;
  if (cause.slack > 0) result.slack = anything;
  return result;
}

}  // namespace

Value Operand::operator[](Index i) const { return sample->values[sample_at(i, length)]; }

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
    Value term = multiply(entry.value, x[static_cast<Index>(entry.column % x.length)]);
    is_exact &= std::floor(term.number() * 64) == term.number() * 64;
    sum = add(sum, term);
  }
  return is_exact ? real(sum.type, sum.number()) : sum;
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

void Operand::expect(Index place, const Value& value) const { judge->compare(*this, place, value); }

}  // namespace kiln::harness::reference
