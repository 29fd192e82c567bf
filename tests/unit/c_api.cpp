// kiln.h. tests/python/test_projects.py builds C and Fortran programs against it.
#include <kiln/kiln.h>

#include "tests/unit/support.hpp"

#define CHECK_OK(...) REQUIRE_MESSAGE((__VA_ARGS__) == KILN_OK, std::string(kiln_last_error()))
#define CHECK_REFUSED(words, ...)                               \
  do {                                                          \
    CHECK((__VA_ARGS__) == KILN_FAILED);                        \
    const std::string said = kiln_last_error();                 \
    CHECK_MESSAGE(said.find(words) != std::string::npos, said); \
  } while (false)

namespace kiln::test {
namespace {

int number_of(Device device) { return device == Device::cpu() ? KILN_CPU : device.ordinal; }

template <class T>
kiln_array array(DeviceVec<T>& vector) {
  return {vector.data(), vector.size(), int(type_of<T>), number_of(vector.device())};
}

template <Element T>
kiln_array array(T& value) {
  return {&value, 1, int(type_of<T>), KILN_CPU};
}

kiln_status run(kiln_queue* queue, const char* row, std::initializer_list<kiln_array> arguments) {
  return kiln_run(queue, row, arguments.begin(), arguments.size());
}

}  // namespace

DEVICE_TEST("C allocates, copies, and runs a row by its name") {
  kiln_queue* queue = nullptr;
  kiln_array x{};
  float host[] = {3, 1, 2};
  const kiln_array on_host{host, 3, KILN_F32, KILN_CPU};
  CHECK_OK(kiln_queue_create(number_of(device), &queue));
  CHECK_OK(kiln_allocate(3, KILN_F32, number_of(device), &x));
  float total = -1;
  CHECK_OK(run(queue, "reduce_sum", {x, array(total)}));
  CHECK(total == 0);
  CHECK_OK(kiln_copy(nullptr, on_host, x));
  DeviceVec<float> kept(1, device);
  CHECK_OK(run(queue, "kiln::dot", {x, x, array(kept)}));
  CHECK_OK(run(queue, "map_mul_scalar", {x, array(kept), x}));
  DeviceVec<std::int64_t> order(3, device);
  CHECK_OK(kiln_argsort(queue, x, array(order), KILN_DESCENDING));
  CHECK_OK(kiln_sort(queue, x, nullptr, KILN_ASCENDING));
  CHECK_OK(kiln_queue_wait(queue));
  CHECK_OK(kiln_copy(nullptr, x, on_host));
  CHECK((host[0] == 14 && host[2] == 42 && order.to_host() == std::vector<std::int64_t>{0, 2, 1}));

  double wide = 0;
  CHECK_REFUSED("no row named 'dott'", run(queue, "dott", {x}));
  CHECK_REFUSED("takes 3 arguments, not 1", run(queue, "dot", {x}));
  CHECK_REFUSED("must be f32, not f64", run(queue, "dot", {x, x, array(wide)}));
  CHECK_REFUSED("one element, not 3", run(queue, "map_mul_scalar", {x, x, x}));
  CHECK_REFUSED("the type of 'keys' is 99", kiln_sort(queue, {host, 3, 99, KILN_CPU}, nullptr, 0));
  CHECK_REFUSED("'order' is 2", kiln_sort(queue, x, nullptr, 2));
  CHECK_REFUSED("'to' must be f32", kiln_copy(nullptr, x, array(order)));
  CHECK_REFUSED("'array' is null", kiln_allocate(1, KILN_F32, KILN_CPU, nullptr));
  CHECK_REFUSED("not from kiln_allocate", kiln_free(on_host));
  CHECK_OK(kiln_free(x));
  CHECK_REFUSED("freed already", kiln_free(x));
  kiln_queue_destroy(queue);
}

DEVICE_TEST("C groups in a hash table") {
  kiln_hash_map* map = nullptr;
  CHECK_REFUSED("keys are 32- or 64-bit integers",
                kiln_hash_map_create(KILN_F32, KILN_F32, KILN_CPU, &map));
  CHECK_OK(kiln_hash_map_create(KILN_U32, KILN_F32, number_of(device), &map));
  auto keys = on<std::uint32_t>(device, {7, 9, 7});
  auto values = on<float>(device, {1, 2, 4});
  CHECK_OK(kiln_hash_map_insert(nullptr, map, array(keys), array(values), KILN_SUM));
  CHECK_REFUSED("'keys' must be u32", kiln_hash_map_erase(nullptr, map, array(values)));
  auto nine = on<std::uint32_t>(device, {9});
  CHECK_OK(kiln_hash_map_erase(nullptr, map, array(nine)));
  const float missing = -1;
  DeviceVec<bool> found(3, device);
  CHECK_OK(kiln_hash_map_find(nullptr, map, array(keys), &missing, array(values)));
  CHECK_OK(kiln_hash_map_contains(nullptr, map, array(keys), array(found)));
  CHECK((values.to_host() == std::vector<float>{5, -1, 5} &&
         found.to_host() == std::vector{true, false, true}));
  float joined = 0;
  CHECK_OK(run(nullptr, "join_dot",
               {kiln_hash_map_argument(map), array(keys), array(values), array(joined)}));
  CHECK(joined == 50);

  std::size_t size = 0;
  DeviceVec<float> five(1, device);
  CHECK_OK(kiln_hash_map_size(map, &size));
  CHECK_REFUSED("must have 1 elements", kiln_hash_map_entries(map, array(keys), array(values)));
  CHECK_OK(kiln_hash_map_entries(map, array(nine), array(five)));
  CHECK((size == 1 && nine.at(0).to_host() == 7 && five.at(0).to_host() == 5));
  kiln_hash_map_destroy(map);
}

DEVICE_TEST("C multiplies and solves with one-based CSR") {
  auto offsets = on<std::int32_t>(Device::cpu(), {1, 3, 4});
  auto columns = on<std::int64_t>(Device::cpu(), {1, 2, 2});
  auto values = on<double>(Device::cpu(), {1, 1, 1});
  kiln_matrix* matrix = nullptr;
  const auto create = [&](int base) {
    return kiln_matrix_create(2, 2, array(offsets), array(columns), array(values), base,
                              number_of(device), &matrix);
  };
  CHECK_REFUSED("offsets must start at 0", create(0));
  CHECK_OK(create(1));
  auto fresh = on<double>(device, {2, 1, 4});
  CHECK_OK(kiln_matrix_replace_values(nullptr, matrix, array(fresh)));
  auto x = on<double>(device, {1, 2});
  auto b = on<double>(device, {4, 8});
  CHECK_OK(kiln_spmv(nullptr, matrix, array(x), 2, 1, array(b)));
  CHECK(b.to_host() == std::vector<double>{12, 24});

  kiln_solver* solver = nullptr;
  kiln_solve_result result{};
  CHECK_OK(kiln_solver_create(KILN_GMRES, matrix, nullptr, &solver));
  CHECK_OK(kiln_solve(solver, array(b), array(x), &result));
  CHECK((result.converged == 1 && result.status == KILN_CONVERGED && result.iterations <= 2));
  CHECK_OK(kiln_spmm(nullptr, matrix, array(x), 1, array(b)));
  CHECK(b.at(1).to_host() == doctest::Approx(24));
  CHECK_REFUSED("'b' must be f64", kiln_solve(solver, array(columns), array(x), &result));
  kiln_matrix_destroy(matrix);
  CHECK_REFUSED("replaced or destroyed", kiln_solve(solver, array(b), array(x), &result));
  kiln_solver_destroy(solver);
  CHECK_REFUSED("absent.mtx", kiln_matrix_read("absent.mtx", KILN_F64, KILN_CPU, &matrix));
}

DEVICE_TEST("C solves by choice, and with functions of the caller's") {
  auto offsets = on<std::int32_t>(Device::cpu(), {0, 2, 4});
  auto columns = on<std::int32_t>(Device::cpu(), {0, 1, 0, 1});
  auto values = on<double>(Device::cpu(), {2, 1, 1, 3});
  struct Context {
    kiln_matrix* matrix;
    int calls;
  } context{};
  CHECK_OK(kiln_matrix_create(2, 2, array(offsets), array(columns), array(values), 0,
                              number_of(device), &context.matrix));
  auto b = on<double>(device, {4, 7});
  DeviceVec<double> x(2, device);
  const auto check_and_clear_x = [&] {
    CHECK(x.to_host()[0] == doctest::Approx(1));
    CHECK(x.to_host()[1] == doctest::Approx(2));
    x.fill(0);
  };
  kiln_solve_result result{};
  kiln_system system{};
  system.matrix = context.matrix;
  CHECK_OK(kiln_solve_system(&system, nullptr, array(b), array(x), &result));
  check_and_clear_x();

  const auto solve_with = [&](kiln_apply precondition) {
    system.precondition = precondition;
    kiln_solver* solver = nullptr;
    const bool has_failed =
        kiln_solver_create_for(KILN_MINRES, &system, nullptr, &solver) != KILN_OK ||
        kiln_solve(solver, array(b), array(x), &result) != KILN_OK;
    kiln_solver_destroy(solver);
    return has_failed ? KILN_FAILED : KILN_OK;
  };
  system.multiply = [](void* given, kiln_queue* queue, kiln_array from, kiln_array to) {
    return int(kiln_spmv(queue, static_cast<Context*>(given)->matrix, from, 1, 0, to));
  };
  CHECK_REFUSED("give one", solve_with(nullptr));
  system.matrix = nullptr;
  system.size = 2;
  system.type = KILN_F64;
  system.device = number_of(device);
  system.context = &context;
  CHECK_OK(solve_with([](void* given, kiln_queue* queue, kiln_array from, kiln_array to) {
    ++static_cast<Context*>(given)->calls;
    return int(kiln_copy(queue, from, to));
  }));
  check_and_clear_x();
  CHECK(context.calls >= 2);
  CHECK_REFUSED("'precondition' returned 7",
                solve_with([](void*, kiln_queue*, kiln_array, kiln_array) { return 7; }));
  kiln_matrix_destroy(context.matrix);
}

DEVICE_TEST("C: a fault on the null queue reaches its caller") {
  auto x = on<float>(device, {1, 2});
  auto index = on<std::int64_t>(device, {0, 2});
  DeviceVec<float> y(2, device);
  CHECK_REFUSED("out of range", run(nullptr, "gather", {array(x), array(index), array(y)}));
  CHECK_REFUSED("out of range", run(nullptr, "scatter_add", {array(index), array(x), array(y)}));
  CHECK_OK(kiln_queue_wait(nullptr));
  (void)gather(x, index);
  CHECK_REFUSED("out of range", kiln_queue_wait(nullptr));
  CHECK_OK(kiln_release_memory(number_of(device)));
}

DEVICE_TEST("C: a negative size is refused") {
  DeviceVec<std::int64_t> vector(2, device);
  kiln_array endless = array(vector);
  endless.size = -1;
  std::int64_t sum = 0;
  kiln_hash_map* map = nullptr;
  kiln_matrix* matrix = nullptr;
  CHECK_OK(kiln_hash_map_create(KILN_I64, KILN_I64, number_of(device), &map));
  CHECK_REFUSED("not negative", kiln_sort(nullptr, endless, nullptr, KILN_ASCENDING));
  CHECK_REFUSED("not negative", kiln_copy(nullptr, endless, endless));
  CHECK_REFUSED("not negative", run(nullptr, "reduce_sum", {endless, array(sum)}));
  CHECK_REFUSED("not negative", kiln_hash_map_erase(nullptr, map, endless));
  CHECK_REFUSED("buckets", kiln_hash_map_reserve(map, -1));
  CHECK_REFUSED("no memory is that large", kiln_allocate(-1, KILN_U8, KILN_CPU, &endless));
  DeviceVec<double> values(2, device);
  CHECK_REFUSED("rows", kiln_matrix_create(-1, 1, array(vector), array(vector), array(values), 0,
                                           number_of(device), &matrix));
  kiln_hash_map_destroy(map);
}

DEVICE_TEST("C sorts within segments and by fields, merges and joins") {
  using Longs = std::vector<std::int64_t>;
  auto keys = on<int>(device, {3, 1, 3, 2});
  auto other = on<int>(device, {0, 5, 1, 5});
  auto cuts = on<int>(device, {0, 1, 4});
  DeviceVec<int> best(2, device);
  DeviceVec<std::int64_t> at(4, device);
  DeviceVec<std::int64_t> two(2, device);
  const kiln_array offsets = array(cuts);
  const kiln_array fields[] = {array(keys), array(other)};
  const int orders[] = {KILN_ASCENDING, KILN_DESCENDING};
  CHECK_OK(kiln_argsort_fields(nullptr, fields, orders, 2, array(at)));
  CHECK(at.to_host() == Longs{1, 3, 2, 0});
  CHECK_OK(kiln_top_k(nullptr, array(keys), array(best), array(two), KILN_DESCENDING));
  CHECK(two.to_host() == Longs{0, 2});
  CHECK_OK(kiln_segmented_top_k(nullptr, array(keys), {nullptr, 2}, 1, array(best), array(two),
                                KILN_ASCENDING));
  CHECK(holds(best, {1, 2}));
  CHECK_OK(kiln_segmented_argsort(nullptr, array(keys), {&offsets, 0}, array(at), KILN_ASCENDING));
  CHECK(at.to_host() == Longs{0, 1, 3, 2});

  DeviceVec<int> merged(8, device);
  DeviceVec<int> moved(8, device);
  CHECK_REFUSED("not sorted",
                kiln_merge(nullptr, array(keys), array(other), array(merged), KILN_ASCENDING));
  CHECK_OK(kiln_segmented_sort(nullptr, array(keys), nullptr, {nullptr, 4}, KILN_ASCENDING));
  CHECK_OK(kiln_merge_by_key(nullptr, array(keys), array(other), array(keys), array(keys),
                             array(merged), array(moved), KILN_ASCENDING));
  CHECK(holds(moved, {0, 1, 5, 2, 1, 5, 3, 3}));
  CHECK_REFUSED("must be i32, not i64",
                kiln_merge(nullptr, array(keys), array(at), array(merged), KILN_ASCENDING));

  std::int64_t count = 0;
  CHECK_OK(kiln_join(nullptr, array(keys), array(keys), KILN_INNER_JOIN, nullptr, nullptr,
                     array(count)));
  CHECK(count == 6);
  const kiln_array indices = array(two);
  CHECK_REFUSED("longer than its outputs",
                kiln_join(nullptr, array(keys), array(other), KILN_ANTI_JOIN, &indices, nullptr,
                          array(count)));
  CHECK(count == 3);
  CHECK_OK(kiln_join(nullptr, array(other), array(keys), KILN_SEMI_JOIN, &indices, nullptr,
                     array(count)));
  CHECK((count == 1 && two.at(0).to_host() == 2));
}

}  // namespace kiln::test
