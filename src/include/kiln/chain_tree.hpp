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
  where,
  cast,
#define KILN_ENUMERATOR(name, ...) name,
  KILN_EACH_OPERATION(KILN_ENUMERATOR)
#undef KILN_ENUMERATOR
};

enum class Domain : std::uint8_t { Numeric, Floating, Integer, Bitwise, Element };

template <class T>
constexpr bool is_in(Domain domain) {
  switch (domain) {
    case Domain::Numeric: return !Same<T, bool>;
    case Domain::Floating: return std::is_floating_point_v<T>;
    case Domain::Integer: return std::is_integral_v<T> && !Same<T, bool>;
    case Domain::Bitwise: return std::is_integral_v<T>;
    case Domain::Element: return true;
  }
  __builtin_unreachable();
}

struct Node;

/// A shared, immutable node. Making one checks that its operands' lengths and devices agree.
class KILN_API Tree {
 public:
  static constexpr std::size_t no_length = ~std::size_t{0};

  Tree() = default;
  /// A vector, a scalar, or with `Operation::index` just a length.
  Tree(Operation operation, const Argument& operand, std::size_t length);
  Tree(Operation operation, Type type, std::initializer_list<Tree> arguments);
  Tree(const Argument& source, const Tree& index);
  Tree(const Tree& other) noexcept;
  Tree& operator=(Tree other) noexcept;
  ~Tree();

  const Node* get() const { return node_; }

 private:
  const Node* node_ = nullptr;
};

/// What takes a chain's values.
struct Sink {
  enum class Kind : std::uint8_t { map, reduce, exclusive_scan, inclusive_scan, select };
  Kind kind = Kind::map;
  Fold fold = Fold::sum;
  Tree keep;
  bool table_only = false;
};

/// `rest` holds the arguments that follow the chain's own: an initial value, the outputs.
KILN_API void run_chain(Queue* queue, const Tree& tree, const Sink& sink,
                        std::initializer_list<Argument> rest);
KILN_API Results call_chain(const Tree& tree, const Sink& sink,
                            std::initializer_list<Argument> rest);
KILN_API std::string explain_chain(const Tree& tree, const Sink& sink);

}  // namespace kiln::detail
