// The words and numbers of one line of a Matrix Market file. Nothing here depends on the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <kiln/types.hpp>
#include <string>
#include <string_view>

namespace kiln::detail {

/// A mistake in a line. The reader adds the file and the line's number.
struct KILN_API LineError {
  std::string cause;
};

constexpr std::size_t longest_line = 1 << 20;

class KILN_API Line {
 public:
  /// Takes the first line off `text`.
  explicit Line(std::string_view& text) : next_(text.data()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (length > longest_line) refuse_length();
    end_ = next_ + length;
    text.remove_prefix(std::min(length + 1, text.size()));
  }

  /// Whether only blanks, or a comment, are left.
  bool is_done() {
    while (next_ < end_ && is_blank(*next_)) ++next_;
    return next_ == end_ || *next_ == '%';
  }

  std::string_view word() {
    is_done();
    const char* start = next_;
    while (!ends_word(next_)) ++next_;
    return {start, static_cast<std::size_t>(next_ - start)};
  }

  /// `what` names it in an error.
  std::uint64_t count(const char* what) {
    if (is_done()) refuse_missing(what);
    const char* digit = next_;
    std::uint64_t value = 0;
    for (; digit < end_ && static_cast<unsigned char>(*digit - '0') < 10; ++digit)
      value = value * 10 + (*digit - '0');
    if (digit - next_ > 18 || !ends_word(digit)) return unusual_count(word(), what);
    next_ = digit;
    return value;
  }

  double real() {
    if (is_done()) refuse_missing("value");
    double value = 0;
    const auto [end, error] = std::from_chars(next_, end_, value);
    if (error != std::errc{} || !ends_word(end)) return unusual_real(word());
    next_ = end;
    return value;
  }

  void expect_end() {
    if (!is_done()) refuse_more(word());
  }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  bool ends_word(const char* at) const { return at == end_ || is_blank(*at); }

  // The rare paths are static, which lets a line stay in registers.
  static std::uint64_t unusual_count(std::string_view word, const char* what);
  /// What std::from_chars does not take: a plus sign, Fortran's D, and values beyond the range.
  static double unusual_real(std::string_view word);
  [[noreturn]] static void refuse_length();
  [[noreturn]] static void refuse_missing(const char* what);
  [[noreturn]] static void refuse_more(std::string_view word);

  const char* next_;
  const char* end_;
};

/// A short, printable form of the file's own text, for messages.
std::string quoted(std::string_view text);

}  // namespace kiln::detail
