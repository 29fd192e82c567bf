// A hash table's operations on batches of keys.
#include <kiln/hash_map.hpp>

#include "families/hash/host/state.hpp"
#include "families/hash/tuning.hpp"
#include "families/scatter/host/plan.hpp"
#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

const Kernel& variant_kernel(HashVariant variant, bool packed) {
  int remaining = static_cast<int>(variant);
  for (const Kernel& kernel : built_in_registries().front()->kernels) {
    const bool fits =
        kernel.code.family == &hash_family && (std::string_view(kernel.type) == "u32") == packed;
    if (fits && remaining-- == 0) return kernel;
  }
  fail("this build of kiln has no hash variant number ", static_cast<int>(variant),
       "; use a value of kiln::HashVariant");
}

bool combines(Insertion how) { return how != Insertion::assign && how != Insertion::keep; }

std::uint64_t identity_of(Type type, Insertion how) {
  return with_type(type, [=]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (how != Insertion::sum) return bits_of<T>(how == Insertion::min ? highest<T> : lowest<T>);
    }
    return std::uint64_t{0};
  });
}

HashOptions checked(HashOptions options) {
  // Whoever lowers only `max_load` keeps the usual ratio between the two.
  constexpr HashOptions usual{};
  if (options.min_load == usual.min_load && options.max_load < usual.min_load &&
      options.max_load >= 0.01)
    options.min_load = std::max(0.01, options.max_load * usual.min_load / usual.max_load);
  if (!(options.min_load >= 0.01 && options.min_load <= options.max_load &&
        options.max_load <= 0.95)) {
    fail("a hash table needs 0.01 <= min_load <= max_load <= 0.95, not ", options.min_load, " and ",
         options.max_load);
  }
  return options;
}

constexpr const char* no_room =
    "a captured insert found the table full, and left keys out; reserve more, and capture again";

}  // namespace

HashCore::HashCore(Type key, Type value, const HashOptions& options, Device device) {
  if (size_of(key) < 4 || key == Type::f32 || key == Type::f64)
    fail("a hash table's keys are 32- or 64-bit integers, not ", key);
  if (size_of(value) < 4) fail("a hash table's values are numbers of 32 or 64 bits, not ", value);
  const bool packed = size_of(key) == 4 && size_of(value) == 4;
  std::unique_ptr<HashState> state(
      new HashState{key, value, checked(options), device, variant_kernel(options.variant, packed)});
  state->rebuild(default_queue(device), slots_for(16, options.max_load));
  state_ = state.release();
}

HashCore& HashCore::operator=(HashCore&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

HashCore::~HashCore() { delete state_; }

HashState& HashCore::state() const { return alive(state_, "HashMap"); }

/// Combines a batch on the chip first, unless a plain insert is better: where most keys differ, its
/// build in shared memory is the faster, but an f32 sum could stall in it. The grouping kernels
/// know only the default variant, so another gets its groups from a table of that kind.
bool HashCore::group(QueueState& queue, Range keys, Range values, Insertion how) {
  HashState& table = state();
  const abi::Update update = how == Insertion::sum   ? abi::Update::sum
                             : how == Insertion::min ? abi::Update::min
                                                     : abi::Update::max;
  const bool must = table.value == Type::f32 && how == Insertion::sum;
  if (!table.operand.is_default_variant) {
    if (queue.is_capturing() || !must) return false;
    HashCore groups(table.key, table.value, {}, table.device);
    groups.group(queue, keys, values, how);
    const std::size_t count = groups.state().storage->read_counts(queue).size;
    const Buffer distinct(count, size_of(table.key), table.device);
    const Buffer sums(count, size_of(table.value), table.device);
    keys = {distinct.data(), count, table.key, table.device};
    values = {sums.data(), count, table.value, table.device};
    groups.extract(nullptr, keys, values);
    put(queue, keys, values, how, nullptr);
    return true;
  }
  const Kernel& kernel = combining_kernel(table.key, table.value, update);
  Arguments arguments;
  arguments.push_back({ArgumentKind::table, operand(), static_cast<std::uint64_t>(table.key)});
  arguments.push_back({ArgumentKind::read, keys});
  arguments.push_back({ArgumentKind::read, values});
  Call call = check_arguments(kernel, arguments);
  call.may_wait = !queue.is_capturing();
  if (call.may_wait && !must && keys.size >= skeleton::tuning::build_least_keys) {
    call.most_keys = count_distinct_keys(queue, call)[0];
    if (call.most_keys > keys.size / 2) return false;
  }
  launch_row(queue, kernel, call, true, false);
  return true;
}

void HashCore::insert(Queue* queue, Range keys, Range values, Insertion how,
                      const Range* rejected) {
  QueueState& on = state().begin(queue, "insert", Use::write, keys, {{&values, Use::read}});
  // A short batch is grouped too on the CPU, where that is quicker; and in a graph on a GPU, where
  // it saves launches.
  const bool groups_short =
      state().operand.is_default_variant && rejected == nullptr && keys.size > 0 &&
      (on.gpu() == nullptr ||
       (on.is_capturing() && !state().storage->inserts_on_chip(on, keys.size)));
  const bool groups =
      combines(how) && (keys.size >= skeleton::tuning::least_grouped_keys || groups_short);
  if (!groups || !group(on, keys, values, how)) put(on, keys, values, how, rejected);
}

void HashCore::put(QueueState& on, Range keys, Range values, Insertion how, const Range* rejected) {
  HashState& table = state();
  abi::HashJob job = table.job(abi::HashStep::insert, keys);
  job.values = values.data;
  job.length = on.length;
  job.merge = static_cast<abi::Merge>(how);
  bool grew = false;
  if (rejected == nullptr && !on.is_capturing()) {
    grew = table.make_room(on, keys.size);
  } else if (rejected == nullptr) {
    if (how == Insertion::keep)
      fail("this insert may grow the table, so a graph cannot hold it; use try_insert");
    if (table.reserved_slots == 0)
      fail(
          "this insert may grow the table, so a graph cannot hold it; reserve room for every key "
          "first");
    table.bounds_hold = false;
    job.limit = table.most_entries();
    job.fault = on.faults().arm("HashMap", no_room);
  } else {
    if (rejected->device != table.device || rejected->data == nullptr)
      fail("try_insert: 'rejected' must be a scalar on ", table.device);
    on.note(*rejected, Use::write);
    table.bounds_hold &= !on.is_capturing();
    job.tally = static_cast<abi::u64*>(rejected->data);
    job.limit = table.surely_fits(keys.size) ? 0 : table.most_entries();
    set_bytes(on, job.tally, 0, sizeof *job.tally);
  }
  table.size_bound += keys.size;
  table.used_bound += keys.size;

  if (table.storage->is_packed() || !combines(how) ||
      table.storage->inserts_on_chip(on, keys.size)) {
    table.storage->insert(on, job);
  } else {
    // A wide slot gets its value after its key, so new keys start from the identity in a launch of
    // their own.
    abi::HashJob claim = job;
    claim.values = nullptr;
    claim.constant = identity_of(table.value, how);
    claim.merge = abi::Merge::keep;
    table.storage->insert(on, claim);
    job.step = abi::HashStep::combine;
    table.storage->run(on, job);
  }
  if (grew) table.give_back_room(on);
}

void HashCore::find(Queue* queue, Range keys, const Range* values, std::uint64_t missing,
                    const Range* found) const {
  QueueState& on =
      state().begin(queue, "find", Use::read, keys, {{values, Use::write}, {found, Use::write}});
  const Range& out = values != nullptr ? *values : *found;
  if (overlap(keys, out) && (keys.data != out.data || keys.bytes() != out.bytes())) {
    fail("find: the output overlaps the keys; it must be separate, or exactly the keys");
  }
  abi::HashJob job = state().job(abi::HashStep::find, keys);
  job.values = values != nullptr ? values->data : nullptr;
  job.found = found != nullptr ? static_cast<bool*>(found->data) : nullptr;
  job.constant = missing;
  job.length = on.length;
  state().storage->run(on, job);
}

void HashCore::erase(Queue* queue, Range keys) {
  HashState& table = state();
  QueueState& on = table.begin(queue, "erase", Use::write, keys, {});
  abi::HashJob job = table.job(abi::HashStep::erase, keys);
  job.length = on.length;
  table.storage->run(on, job);
  if (!on.is_capturing()) table.after_erase(on, keys.size);
}

void HashCore::extract(Queue* queue, Range keys, Range values) const {
  QueueState& on = queue_on(queue, state().device, "entries");
  abi::HashJob job = state().job(abi::HashStep::extract, keys);
  job.values = values.data;
  job.n = static_cast<abi::i64>(capacity() + abi::marker_slots);
  const auto scratch = on.scratch(Area::work, sizeof(abi::u64));
  job.tally = reinterpret_cast<abi::u64*>(scratch.get());
  set_bytes(on, job.tally, 0, sizeof *job.tally);
  state().storage->run(on, job);
}

void HashCore::reserve(std::size_t count) {
  HashState& table = state();
  QueueState& on = default_queue(table.device);
  const std::size_t slots = slots_for(count, table.options.max_load);
  table.read_counts(on);
  if (slots > capacity()) table.rebuild(on, table.grown(slots));
  else if (table.used_bound > table.most_used()) table.shed_markers(on);
  table.reserved_slots = std::max(table.reserved_slots, slots);
}

void HashCore::clear(Queue* queue) {
  HashState& table = state();
  QueueState& on = table.begin(queue, "clear", Use::write, {}, {});
  table.storage->clear(on);
  if (!on.is_capturing()) table.size_bound = table.used_bound = 0;
}

std::size_t HashCore::size() const {
  return state().storage->read_counts(default_queue(state().device)).size;
}

std::size_t HashCore::capacity() const { return state().storage->slots(); }

Range HashCore::operand() const {
  return {static_cast<Container*>(&state().operand), 1, state().value, state().device};
}

}  // namespace kiln::detail
