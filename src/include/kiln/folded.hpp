#pragma once

#include <algorithm>
#include <kiln/chain_tree.hpp>

namespace kiln {

/// A chain under a fold, which has not run yet. It gives a `T`: in all, or for each prefix. A scan
/// takes a value for each of `Initial`, or none.
template <class T, class... Initial>
class [[nodiscard]] Folded {
  static constexpr bool starts = sizeof...(Initial) > 0;

 public:
  using value_type = T;

  Folded(const detail::FoldCode& fold, int reading, std::initializer_list<detail::Tree> arguments)
      : fold_(&fold), reading_(reading), count_(arguments.size()) {
    std::copy(arguments.begin(), arguments.end(), arguments_);
  }

  [[nodiscard]] T reduce() const { return call<T>(reducing(), {}); }
  void reduce(Queue& queue, ScalarView<T> result) const { run(queue, reducing(), {result}); }

  // clang-format off
#define KILN_SCAN(kind)                                                                             \
  [[nodiscard]] DeviceVec<T> kind##_scan() const {                                                  \
    return call<DeviceVec<T>>(scanning(#kind, false), {});                                          \
  }                                                                                                 \
  [[nodiscard]] DeviceVec<T> kind##_scan(Scalar<Initial>... init) const requires starts {           \
    return call<DeviceVec<T>>(scanning(#kind, true), {init...});                                    \
  }                                                                                                 \
  void kind##_scan(Queue& queue, View<T> out) const { run(queue, scanning(#kind, false), {out}); }  \
  void kind##_scan(Queue& queue, Scalar<Initial>... init, View<T> out) const requires starts {      \
    run(queue, scanning(#kind, true), {init..., out});                                              \
  }
  // clang-format on
  KILN_SCAN(exclusive)
  KILN_SCAN(inclusive)
#undef KILN_SCAN

 private:
  detail::Sink reducing() const { return {&detail::reduce_family, fold_, reading_}; }
  detail::Sink scanning(std::string_view kind, bool has_initial) const {
    return {&detail::scan_family, fold_, reading_, kind, has_initial};
  }

  template <class Result>
  Result call(const detail::Sink& sink, std::initializer_list<Argument> rest) const {
    return detail::call_chain({arguments_, count_}, sink, rest).template take<Result>(0);
  }
  void run(Queue& queue, const detail::Sink& sink, std::initializer_list<Argument> rest) const {
    detail::run_chain(&queue, {arguments_, count_}, sink, rest);
  }

  const detail::FoldCode* fold_;
  int reading_;
  std::size_t count_;
  detail::Tree arguments_[std::max<std::size_t>(sizeof...(Initial), 1)];
};

namespace detail {

template <Fold Which, class T>
struct BuiltInFold;
#define KILN_BUILT_IN_FOLD(name, In, ...)        \
  template <class T>                             \
  struct BuiltInFold<Fold::name, T> {            \
    static constexpr Domain domain = Domain::In; \
    using type = Folded<__VA_ARGS__>;            \
  };
KILN_EACH_FOLD(KILN_BUILT_IN_FOLD)
#undef KILN_BUILT_IN_FOLD

}  // namespace detail
}  // namespace kiln
