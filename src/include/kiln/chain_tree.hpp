// The untyped tree beneath a chain. Nothing here is public.
#pragma once

#include <kiln/argument.hpp>
#include <kiln/results.hpp>

namespace kiln::detail {

enum class Operation : std::uint8_t {
  index,
  element,
  scalar,
  gather,
  lacks,  ///< Whether a gather is out of range. Only listings hold it.
  search_left,
  search_right,
  where,
  cast,
  view,
#define KILN_ENUMERATOR(name, ...) name,
  KILN_EACH_OPERATION(KILN_ENUMERATOR)
#undef KILN_ENUMERATOR
};

enum class Domain : std::uint8_t {
  Numeric,
  Floating,
  Integer,
  Bitwise,
  Truth,
  Element,
  Word,
  Stored
};

template <class T>
constexpr bool is_in(Domain domain) {
  switch (domain) {
    case Domain::Numeric: return std::is_arithmetic_v<T> && !Same<T, bool>;
    case Domain::Floating: return std::is_floating_point_v<T>;
    case Domain::Integer: return std::is_integral_v<T> && !Same<T, bool>;
    case Domain::Bitwise: return std::is_integral_v<T>;
    case Domain::Truth: return Same<T, bool>;
    case Domain::Element: return std::is_arithmetic_v<T>;
    case Domain::Word: return Same<T, std::uint64_t>;
    case Domain::Stored: return true;
  }
  __builtin_unreachable();
}

template <Domain In, class T>
constexpr void require_domain() {
  constexpr bool holds = is_in<T>(In);
  static_assert(std::is_arithmetic_v<T>,
                "kiln: a 16-bit float is only stored; convert with kiln::cast<float>(x)");
  static_assert(holds || In != Domain::Word,
                "kiln: this takes std::uint64_t; convert with kiln::cast<std::uint64_t>(x)");
  static_assert(holds || In != Domain::Numeric,
                "kiln: this does not take bool; convert with kiln::cast<std::int64_t>(x)");
  static_assert(holds || In != Domain::Floating,
                "kiln: this takes float or double; convert with kiln::cast<double>(x)");
  static_assert(holds || (In != Domain::Integer && In != Domain::Bitwise),
                "kiln: this takes integers; convert with kiln::cast<std::int64_t>(x)");
  static_assert(holds || In != Domain::Truth, "kiln: this takes bool; write a comparison");
}

struct Node;

/// A shared, immutable node. Making one checks that its operands' lengths and devices agree.
class KILN_API Tree {
 public:
  static constexpr std::size_t no_length = ~std::size_t{0};

  Tree() = default;
  /// A vector, a scalar, or with `Operation::index` just a length.
  Tree(Operation operation, const Argument& operand, std::size_t length);
  /// It takes the arguments over. Those past the operation's own are empty.
  Tree(Operation operation, Type type, Tree (&&arguments)[3]);
  /// A gather from `source`, or a search in it.
  Tree(Operation operation, const Argument& source, Tree argument);
  Tree(const Tree& other) noexcept;
  Tree(Tree&& other) noexcept : node_(other.node_) { other.node_ = nullptr; }
  Tree& operator=(Tree other) noexcept;
  ~Tree() {
    if (node_ != nullptr) release();
  }

  const Node* get() const { return node_; }

 private:
  void release() noexcept;

  const Node* node_ = nullptr;
};

KILN_API extern const Family map_family, reduce_family, scan_family, select_family;

/// What takes a chain's values. The family's record says how.
struct Sink {
  const Family* family = &map_family;
  const FoldCode* fold = nullptr;
  int reading = 0;
  std::string_view kind{};  ///< A scan's, as a table spells it.
  bool has_initial = false;
  bool table_only = false;
};

/// The values that a sink takes of each element. A select's predicate comes last.
using Roots = std::span<const Tree>;

/// Whether the fold takes values of this type as `Widened`, since their total would soon wrap.
constexpr bool widens(Fold fold, Type type) {
  const bool is_integer = with_type(type, []<class T>(T) { return is_in<T>(Domain::Integer); });
  return (fold == Fold::sum || fold == Fold::prod) && is_integer && size_of(type) < 4;
}
template <class T>
using Widened = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

/// Throws unless the fold takes `type`, and unless it gives that type too, if that is asked for.
KILN_API const FoldCode& built_in_fold(Fold fold, Type type, bool keeps_type);

/// `rest` holds the arguments that follow the chain's own: initial values, the outputs.
KILN_API void run_chain(Queue* queue, Roots roots, const Sink& sink,
                        std::initializer_list<Argument> rest);
KILN_API Results call_chain(Roots roots, const Sink& sink, std::initializer_list<Argument> rest);
KILN_API std::string explain_chain(Roots roots, const Sink& sink);

}  // namespace kiln::detail
