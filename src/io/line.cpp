#include "io/line.hpp"

#include <clocale>
#include <cmath>
#include <cstdlib>

#include "runtime/fail.hpp"

namespace kiln::detail {

double Line::unusual_real(std::string_view word) {
  std::string text(word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word);
  std::replace_if(text.begin(), text.end(), [](char c) { return c == 'D' || c == 'd'; }, 'e');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) {
    const bool comma = word.find(',') != std::string_view::npos;
    throw LineError{text_of("the value ", quoted(word),
                            comma ? " has a decimal comma; write a point" : " is not a number")};
  }
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  if (error == std::errc{}) return value;
  value = strtod_l(text.c_str(), nullptr, c_locale);
  if (std::isinf(value))
    throw LineError{text_of("the value ", quoted(word), " is too large for a double")};
  return value;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string result(text.substr(0, most));
  std::replace_if(result.begin(), result.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text_of("'", result, text.size() > most ? "...'" : "'");
}

std::uint64_t Line::unusual_count(std::string_view word, const char* what) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0),
                                            word.data() + word.size(), value);
  if (error == std::errc{} && end == word.data() + word.size()) return value;
  const char* cause = error == std::errc::result_out_of_range ? " is too large"
                      : word.starts_with('-')                 ? " is negative"
                                                              : " is not a whole number";
  throw LineError{text_of("the ", what, " ", quoted(word), cause)};
}

void Line::refuse_length() {
  throw LineError{text_of("the line is longer than ", longest_line, " bytes")};
}

void Line::refuse_missing(const char* what) {
  throw LineError{text_of("the ", what, " is missing")};
}

void Line::refuse_more(std::string_view word) {
  throw LineError{text_of("there is more on the line than the header announces: ", quoted(word))};
}

}  // namespace kiln::detail
