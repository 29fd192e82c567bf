#include "harness/trial.hpp"

#include <algorithm>

#include "harness/typed.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/family.hpp"

namespace kiln::harness {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::uint8_t poison = 0xa5;

/// A caller's bool may hold any byte but 0 for true.
std::uint8_t true_byte(std::size_t sample) { return 1 + scramble(sample) % 255; }

const Samples& required_samples(const Kernel& kernel) {
  if (reference_of(kernel) == nullptr)
    throw Error(std::string(kernel.name) + " has no reference; link its table's cases");
  return samples_of(kernel);
}

template <class T>
T typed(const reference::Value& value) {
  T result;
  store(value, &result);
  return result;
}

template <class K, class V>
Entries entries_of(const HashMap<K, V>& table) {
  const auto entries = table.entries();
  const std::vector<K> keys = entries.keys.to_host();
  const std::vector<V> values = entries.values.to_host();
  Entries all;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (!all.emplace(keys[k], reference::load(type_of<V>, &values[k])).second)
      throw Error("a table holds a key twice");
  }
  return all;
}

SparseOptions options_for(const Kernel& kernel, std::size_t n) {
  const std::string_view variant = kernel.variant;
  if (variant.starts_with("hll")) return {Format::hll, kernel.code.size};
  return {variant == "any_layout" && n % 2 == 1 ? Format::hll : Format::csr};
}

}  // namespace

Trial::Trial(const Kernel& kernel, std::size_t n, Device device, TrialOptions options)
    : kernel_(kernel),
      samples_(required_samples(kernel)),
      n_(n),
      device_(device),
      options_(options),
      memory_(kernel.parameters.size()),
      results_(kernel.parameters.size()) {
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) add_argument(k);
  reset();
}

std::uint64_t Trial::scalar(std::size_t parameter) const {
  std::uint64_t bits = 0;
  store(samples_.parameters[parameter].values[0], &bits);
  return bits;
}

void* Trial::data(std::size_t parameter) const {
  if (results_[parameter] != nullptr) return results_[parameter];
  const auto* start = memory_[home_[parameter]].data() + guard_bytes +
                      options_.offset * size_of(kernel_.parameters[parameter].type);
  return const_cast<std::uint8_t*>(start);
}

void Trial::add_argument(std::size_t k) {
  const Parameter& parameter = kernel_.parameters[k];
  home_.push_back(k);
  if (parameter.role == Role::length) return void(arguments_.emplace_back(std::uint64_t{n_}));
  if (parameter.role == Role::matrix) return add_matrix(k);
  if (parameter.role == Role::table) return add_table(k);
  if (parameter.role == Role::width) return void(arguments_.emplace_back(width_for(n_)));
  if (parameter.role == Role::offsets) return add_offsets();
  for (std::size_t j = 0;
       options_.in_place && parameter.role == Role::output && parameter.elementwise && j < k; ++j) {
    const Parameter& input = kernel_.parameters[j];
    if (input.role != Role::input || input.gathered || input.multiplied ||
        size_of(input.type) != size_of(parameter.type))
      continue;
    home_[k] = j;
    options_.in_place = false;
  }
  with_type(parameter.type, [&]<class T>(T) {
    if (parameter.role == Role::scalar) {
      arguments_.emplace_back(from_bits<T>(scalar(k)));
    } else if (parameter.role == Role::result) {
      const auto result = std::make_shared<DeviceScalar<T>>(device_);
      containers_.push_back(result);
      results_[k] = result->data();
      arguments_.emplace_back(*result);
    } else {
      if (home_[k] == k)
        memory_[k] = DeviceVec<std::uint8_t>::uninitialized(
            (length(k) + options_.offset) * sizeof(T) + 2 * guard_bytes, device_);
      arguments_.emplace_back(View<T>(static_cast<T*>(data(k)), length(k), device_));
    }
  });
}

void Trial::add_offsets() {
  const auto add = [&]<class T>(T) {
    const std::vector<std::int64_t> wide = offsets_for(n_);
    const auto offsets = std::make_shared<DeviceVec<T>>(
        DeviceVec<T>::from_host(std::vector<T>(wide.begin(), wide.end()), device_));
    containers_.push_back(offsets);
    arguments_.emplace_back(*offsets);
  };
  n_ % 2 == 0 ? add(std::int32_t{}) : add(std::int64_t{});
}

void Trial::add_matrix(std::size_t k) {
  const auto build = [&]<class T>(T) {
    CsrMatrix<T> csr{n_, columns_for(kernel_, n_), {0}, {}, {}};
    for (std::size_t r = 0; r < n_; ++r) {
      for (const Sample::Entry& entry : samples_.parameters[k].rows[sample_at(r, n_)]) {
        csr.columns.push_back(static_cast<std::int32_t>(entry.column % csr.cols));
        csr.values.push_back(typed<T>(entry.value));
      }
      csr.row_offsets.push_back(static_cast<std::int64_t>(csr.nnz()));
    }
    const auto matrix = std::make_shared<SparseMatrix<T>>(csr, options_for(kernel_, n_), device_);
    containers_.push_back(matrix);
    arguments_.push_back(*matrix);
  };
  kernel_.parameters[k].type == Type::f32 ? build(float{}) : build(double{});
}

void Trial::add_table(std::size_t k) {
  with_type(kernel_.parameters[k].key_type, [&]<class K>(K) {
    with_type(kernel_.parameters[k].type, [&]<class V>(V) {
      if constexpr (std::is_integral_v<K> && sizeof(K) >= 4 && sizeof(V) >= 4) {
        const auto table = std::make_shared<HashMap<K, V>>(device_);
        const auto refill = [table, &sample = samples_.parameters[k]] {
          table->clear();
          for (const auto& [key, value] : sample.table)
            table->insert({static_cast<K>(key)}, {typed<V>(value)});
        };
        if (detail::is_updated(kernel_.parameters[k])) {
          table->reserve(n_ + sample_count);
          updated_[k] = {refill, [table] { return entries_of(*table); }};
        } else {
          refill();
        }
        containers_.push_back(table);
        arguments_.push_back(*table);
      }
    });
  });
}

void Trial::load(std::size_t k) {
  const Parameter& parameter = kernel_.parameters[k];
  const std::size_t length = this->length(k);
  const std::size_t size = size_of(parameter.type);
  std::uint64_t bits[sample_count] = {};
  for (std::size_t s = 0; s < sample_count; ++s) store(samples_.parameters[k].values[s], bits + s);
  if (parameter.type == Type::boolean && parameter.role != Role::target) {
    for (std::size_t s = 0; s < sample_count; ++s) bits[s] *= true_byte(s);
  }
  auto host = DeviceVec<std::uint8_t>::uninitialized(length * size, Device::cpu());
  std::uint8_t* bytes = host.data();
#pragma omp parallel for if (length > 1 << 16)
  for (std::size_t i = 0; i < length; ++i)
    std::memcpy(bytes + i * size, bits + sample_of(parameter, i, length), size);
  View(static_cast<std::uint8_t*>(data(k)), host.size(), device_).copy_from(host);
}

void Trial::reset() {
  for (const auto& [k, table] : updated_) table.refill();
  for (std::size_t k = 0; k < memory_.size(); ++k) {
    if (results_[k] != nullptr)
      View(static_cast<std::uint8_t*>(results_[k]), size_of(kernel_.parameters[k].type), device_)
          .fill(poison);
    if (memory_[k].empty()) continue;
    memory_[k].fill(poison);
    if (kernel_.parameters[k].role != Role::output) load(k);
  }
}

double Trial::traffic() const {
  const detail::Family& family = *kernel_.code.family;
  const std::size_t count = family.counts() ? judge(kernel_, samples_, n_, {}).count : 0;
  std::size_t bytes = 0;
  for (const Parameter& parameter : kernel_.parameters) {
    const Role role = parameter.role;
    const bool is_counted = role == Role::output && family.counts() && family.is_counted(parameter);
    const bool is_walked = parameter.elementwise || role == Role::output || role == Role::offsets;
    const std::size_t length = is_walked ? length_of(kernel_, parameter, n_) : 0;
    const std::size_t touched = is_counted ? count : role == Role::inout ? 2 * length : length;
    bytes += touched * size_of(parameter.type);
  }
  return static_cast<double>(bytes);
}

bool Trial::has_clean_guards(std::size_t k) const {
  const auto& memory = memory_[home_[k]];
  const auto clean = [&](std::size_t at) {
    return memory.subview(at, guard_bytes).to_host() == std::vector(guard_bytes, poison);
  };
  return memory.empty() || (clean(0) && clean(memory.size() - guard_bytes));
}

Verdict Trial::verify() const {
  std::vector<DeviceVec<std::uint8_t>> copies(memory_.size());
  std::vector<const void*> found(memory_.size());
  std::vector<Entries> tables(memory_.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    const Parameter& parameter = kernel_.parameters[k];
    const Role role = parameter.role;
    if (updated_.contains(k)) found[k] = &(tables[k] = updated_.at(k).entries());
    if (role != Role::output && role != Role::inout && role != Role::result && role != Role::target)
      continue;
    if (!has_clean_guards(k)) {
      Verdict verdict;
      verdict.mistake = std::string("memory beside '") + parameter.name + "' was overwritten";
      return verdict;
    }
    const View<const std::uint8_t> bytes(static_cast<std::uint8_t*>(data(k)),
                                         length(k) * size_of(parameter.type), device_);
    copies[k] = DeviceVec<std::uint8_t>(bytes, Device::cpu());
    found[k] = copies[k].data();
  }
  return judge(kernel_, samples_, n_, found);
}

}  // namespace kiln::harness
