#include "harness/trial.hpp"

#include <algorithm>

#include "harness/expectation.hpp"
#include "harness/typed.hpp"

namespace kiln::harness {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::uint8_t poison = 0xa5;

const Case& required_case(const Kernel& kernel) {
  const Case* found = case_of(kernel);
  if (found == nullptr)
    throw Error(std::string(kernel.name) + " has no samples; link its table's cases");
  return *found;
}

SparseOptions options_for(const Kernel& kernel) {
  const std::string_view variant = kernel.variant;
  if (variant.starts_with("hll")) return {Format::hll, kernel.code.size};
  return {Format::csr};
}

}  // namespace

Trial::Trial(const Kernel& kernel, std::size_t n, Device device, TrialOptions options)
    : kernel_(kernel),
      case_(required_case(kernel)),
      n_(n),
      device_(device),
      options_(options),
      memory_(kernel.parameters.size()),
      results_(kernel.parameters.size()) {
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) add_argument(k);
  reset();
}

std::size_t Trial::length_of(std::size_t k) const {
  return kernel_.parameters[k].elementwise ? n_ : sample_count;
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
  for (std::size_t j = 0; options_.in_place && parameter.role == Role::output && j < k; ++j) {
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
            (length_of(k) + options_.offset) * sizeof(T) + 2 * guard_bytes, device_);
      arguments_.emplace_back(View<T>(static_cast<T*>(data(k)), length_of(k), device_));
    }
  });
}

void Trial::add_matrix(std::size_t k) {
  const auto build = [&]<class T>(T) {
    const auto& words = case_.columns[k].given;
    std::vector<std::vector<std::size_t>> rows(sample_count);
    for (std::size_t w = 0; w < words.size(); w += 3) rows[words[w]].push_back(w);
    const auto& all = kernel_.parameters;
    const auto vector =
        std::find_if(all.begin(), all.end(), [](const Parameter& p) { return p.multiplied; });
    CsrMatrix<T> csr{n_, length_of(vector - all.begin()), {0}, {}, {}};
    for (std::size_t r = 0; r < n_; ++r) {
      for (const std::size_t w : rows[sample_at(r)]) {
        csr.columns.push_back(static_cast<std::int32_t>(words[w + 1]));
        csr.values.push_back(from_bits<T>(words[w + 2]));
      }
      csr.row_offsets.push_back(static_cast<std::int64_t>(csr.nnz()));
    }
    const auto matrix = std::make_shared<SparseMatrix<T>>(csr, options_for(kernel_), device_);
    containers_.push_back(matrix);
    arguments_.push_back(*matrix);
  };
  kernel_.parameters[k].type == Type::f32 ? build(float{}) : build(double{});
}

void Trial::add_table(std::size_t k) {
  with_type(kernel_.parameters[k].key_type, [&]<class K>(K) {
    with_type(kernel_.parameters[k].type, [&]<class V>(V) {
      if constexpr (std::is_integral_v<K> && sizeof(K) >= 4 && sizeof(V) >= 4) {
        const auto& words = case_.columns[k].given;
        const auto table = std::make_shared<HashMap<K, V>>(device_);
        for (std::size_t w = 0; w < words.size(); w += 2)
          table->insert({from_bits<K>(words[w])}, {from_bits<V>(words[w + 1])});
        containers_.push_back(table);
        arguments_.push_back(*table);
      }
    });
  });
}

void Trial::load(std::size_t k) {
  const auto& given = case_.columns[k].given;
  const auto length = static_cast<std::int64_t>(length_of(k));
  with_type(kernel_.parameters[k].type, [&]<class T>(T) {
    auto host = DeviceVec<T>::uninitialized(length, Device::cpu());
    T* values = host.data();
#pragma omp parallel for if (length > 1 << 16)
    for (std::int64_t i = 0; i < length; ++i) values[i] = from_bits<T>(given[sample_at(i)]);
    View<T>(static_cast<T*>(data(k)), length, device_).copy_from(host);
  });
}

void Trial::reset() {
  for (std::size_t k = 0; k < memory_.size(); ++k) {
    if (results_[k] != nullptr)
      View(static_cast<std::uint8_t*>(results_[k]), size_of(kernel_.parameters[k].type), device_)
          .fill(poison);
    if (memory_[k].empty()) continue;
    memory_[k].fill(poison);
    if (!case_.columns[k].given.empty()) load(k);
  }
}

std::size_t Trial::kept_count() const {
  if (case_.keep.empty()) return n_;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < n_; ++i) kept += case_.keep[sample_at(i)];
  return kept;
}

double Trial::traffic() const {
  const std::size_t kept = kept_count();
  std::size_t bytes = 0;
  for (const Parameter& parameter : kernel_.parameters) {
    const std::size_t touched = parameter.role == Role::output  ? kept
                                : parameter.role == Role::inout ? 2 * n_
                                : parameter.elementwise         ? n_
                                                                : 0;
    bytes += touched * size_of(parameter.type);
  }
  return static_cast<double>(bytes);
}

std::string Trial::verify(std::size_t k) const {
  const Parameter& parameter = kernel_.parameters[k];
  const bool is_result = parameter.role == Role::result;
  if (!is_result) {
    const auto& memory = memory_[home_[k]];
    const auto clean = [&](std::size_t at) {
      return memory.subview(at, guard_bytes).to_host() == std::vector(guard_bytes, poison);
    };
    if (!clean(0) || !clean(memory.size() - guard_bytes)) return "memory beside it was overwritten";
  }
  return with_type(parameter.type, [&]<class T>(T) {
    const DeviceVec<T> found(View<const T>(static_cast<T*>(data(k)), is_result ? 1 : n_, device_),
                             Device::cpu());
    if (is_result && !case_.keep.empty())
      return compare<T>(0, found.data()[0], static_cast<T>(kept_count()), 0);
    const bool scans =
        case_.columns[k].rule == Rule::exclusive || case_.columns[k].rule == Rule::inclusive;
    return first_mistake<T>(case_, case_.columns[k], n_, found.data(),
                            scans ? from_bits<T>(scalar(k - 1)) : T{});
  });
}

std::string Trial::verify() const {
  for (std::size_t k = 0; k < kernel_.parameters.size(); ++k) {
    const Role role = kernel_.parameters[k].role;
    if (role != Role::output && role != Role::inout && role != Role::result) continue;
    if (const std::string mistake = verify(k); !mistake.empty()) {
      return std::string(kernel_.name) + ", n = " + std::to_string(n_) + ", '" +
             kernel_.parameters[k].name + "': " + mistake;
    }
  }
  return "";
}

}  // namespace kiln::harness
