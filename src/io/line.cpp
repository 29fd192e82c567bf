#include "io/line.hpp"

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// What std::from_chars does not take: a plus sign, Fortran's D, and values beyond double's range.
double unusual_real(std::string_view word) {
  std::string text(word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word);
  std::replace_if(text.begin(), text.end(), [](char c) { return c == 'D' || c == 'd'; }, 'e');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) {
    const bool comma = word.find(',') != std::string_view::npos;
    throw LineError{join("the value ", quoted(word),
                         comma ? " has a decimal comma; write a point" : " is not a number")};
  }
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return error == std::errc{} ? value : strtod_l(text.c_str(), nullptr, c_locale);
}

}  // namespace

std::string quoted(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string result(text.substr(0, most));
  std::replace_if(result.begin(), result.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return join("'", result, text.size() > most ? "...'" : "'");
}

Line::Line(std::string_view& text) : next_(text.data()) {
  const std::size_t length = std::min(text.find('\n'), text.size());
  if (length > longest_line)
    throw LineError{join("the line is longer than ", longest_line, " bytes")};
  end_ = next_ + length;
  text.remove_prefix(std::min(length + 1, text.size()));
}

std::string_view Line::word() {
  is_done();
  const char* start = next_;
  while (next_ < end_ && !is_blank(*next_)) ++next_;
  return {start, static_cast<std::size_t>(next_ - start)};
}

std::uint64_t Line::unusual_count(const char* what) {
  if (is_done()) throw LineError{join("the ", what, " is missing")};
  const std::string_view text = word();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0),
                                            text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size()) return value;
  const char* cause = error == std::errc::result_out_of_range ? " is too large"
                      : text.starts_with('-')                 ? " is negative"
                                                              : " is not a whole number";
  throw LineError{join("the ", what, " ", quoted(text), cause)};
}

double Line::real() {
  if (is_done()) throw LineError{"the value is missing"};
  double value = 0;
  const auto [end, error] = std::from_chars(next_, end_, value);
  if (error != std::errc{} || (end < end_ && !is_blank(*end))) return unusual_real(word());
  next_ = end;
  return value;
}

void Line::expect_end() {
  if (!is_done())
    throw LineError{join("there is more on the line than the header announces: ", quoted(word()))};
}

}  // namespace kiln::detail
