// The references and the runtime's view of a family, on their own.
#include <extra_patterns.hpp>

#include "harness/trial.hpp"
#include "harness/typed.hpp"
#include "kernels/abi.hpp"
#include "runtime/family.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

TEST_CASE("the references compute what the manual says") {
  using namespace harness::reference;
  const auto i32 = [](std::int64_t number) { return bits(Type::i32, number); };
  const auto f32 = [](double number) { return real(Type::f32, number); };
  const std::pair<Value, Value> cases[] = {
      {floor_divide(i32(-7), i32(2)), i32(-4)},
      {remainder(i32(-7), i32(2)), i32(1)},
      {add(floor_divide(i32(5), i32(0)), remainder(i32(5), i32(0))), i32(0)},
      {floor_divide(i32(INT32_MIN), i32(-1)), i32(INT32_MIN)},
      {left_shift(i32(1), i32(33)), i32(0)},
      {right_shift(i32(-8), i32(1)), i32(-4)},
      {cast(Type::u8, f32(300)), bits(Type::u8, 255)},
      {cast(Type::i32, divide(f32(0), f32(0))), i32(0)},
      {add(f32(1), f32(0x1p-30)), f32(1)},
      {remainder(f32(8), f32(-1)), f32(-0.0)},
      {floor_divide(f32(1), f32(0.1)), f32(9)},
      {sinh(f32(-1e4)), f32(-INFINITY)},
  };
  for (const auto& pair : cases) {
    CAPTURE(&pair - cases);
    CHECK(pair.first.bits == pair.second.bits);
    CHECK(pair.first.slack == 0);
  }
  CHECK_FALSE(f32(0.0).admits(f32(-0.0)));
  CHECK(less(exp(f32(0)), f32(1)).slack == anything);
}

TEST_CASE("a wrong value in any result of any row is found, far beyond the first tile") {
  constexpr std::size_t n = 20'011;
  Queue queue(Device::cpu());
  for (const Kernel& kernel : extra::registry().kernels) {
    if (!kernel.runs_on_cpu() || harness::samples_of(kernel).strays) continue;
    harness::Trial trial(kernel, n, Device::cpu());
    for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
      const Parameter& parameter = kernel.parameters[k];
      const Role role = parameter.role;
      if (role != Role::output && role != Role::inout && role != Role::result &&
          role != Role::target)
        continue;
      trial.reset();
      trial.run(queue);
      const detail::Family& family = *kernel.code.family;
      const bool is_counted =
          role == Role::output && family.counts() && family.is_counted(parameter);
      const std::size_t last =
          (is_counted ? trial.verify().count : harness::length_of(kernel, parameter, n)) - 1;
      harness::with_type(parameter.type, [&]<class T>(T) {
        T& value = static_cast<T*>(trial.data(k))[last];
        if constexpr (std::is_integral_v<T>) value = static_cast<T>(value ^ 1);
        else value = T(std::isfinite(double(value)) ? double(value) * 1.1 + 0.25 : 0);
      });
      CHECK_MESSAGE(!trial.verify().mistake.empty(), std::string(kernel.name), " ",
                    std::string(parameter.name));
    }
  }
}

TEST_CASE("a family's record alone gives its outputs another length") {
  static constexpr detail::Family differences{
      .name = "differences",
      .output_length = [](const detail::Call& call, const Parameter&) { return call.n - 1; }};
  static constexpr Parameter parameters[] = {
      {"x", Role::input, Type::f32, Type::f32, true, false, false},
      {"out", Role::output, Type::f32, Type::f32, true, false, false}};
  static constexpr abi::Shape shape{4, 4, 4};
  detail::CpuEntry* const entry = [](const void* launch, const void* operands) {
    float* const* vectors = static_cast<float* const*>(operands);
    for (abi::i64 i = 1; i < static_cast<const abi::Launch*>(launch)->n; ++i)
      vectors[1][i - 1] = vectors[0][i] - vectors[0][i - 1];
  };
  const Kernel kernel{
      .name = "differences",
      .parameters = parameters,
      .code = {.family = &differences, .shape = &shape, .cpu = {entry, entry, entry}}};
  auto x = on<float>(Device::cpu(), {1, 4, 9});
  CHECK(detail::call(kernel, {x}).take<DeviceVec<float>>(0).to_host() == std::vector{3.0F, 5.0F});
  Queue queue(Device::cpu());
  DeviceVec<float> out(3, Device::cpu());
  CHECK_ERROR("'out' has 3 elements but needs 2", dispatch(queue, kernel, {x, out}));
}

}  // namespace kiln::test
