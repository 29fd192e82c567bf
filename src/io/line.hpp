// The words and numbers of one line of a Matrix Market file. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::detail {

/// A mistake in a line. The reader adds the file and the line's number.
struct LineError {
  std::string cause;
};

constexpr std::size_t longest_line = 1 << 20;

class Line {
 public:
  /// Takes the first line off `text`.
  explicit Line(std::string_view& text);

  /// Whether only blanks, or a comment, are left.
  bool is_done() {
    while (next_ < end_ && is_blank(*next_)) ++next_;
    return next_ == end_ || *next_ == '%';
  }

  std::string_view word();

  /// `what` names it in an error.
  std::uint64_t count(const char* what) {
    const char* digit = is_done() ? end_ : next_;
    std::uint64_t value = 0;
    for (; digit < end_ && digit - next_ < 18 && *digit >= '0' && *digit <= '9'; ++digit)
      value = value * 10 + (*digit - '0');
    if (digit == next_ || *next_ == '%' || (digit < end_ && !is_blank(*digit)))
      return unusual_count(what);
    next_ = digit;
    return value;
  }

  double real();
  void expect_end();

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  std::uint64_t unusual_count(const char* what);

  const char* next_;
  const char* end_;
};

/// A short, printable form of the file's own text, for messages.
std::string quoted(std::string_view text);

}  // namespace kiln::detail
