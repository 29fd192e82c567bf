// FIPS 180-4.
#include "jit/sha256.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace kiln::detail {
namespace {

using Word = std::uint32_t;
using State = std::array<Word, 8>;

/// The standard's constants are the fractions of the roots of the first primes.
template <std::size_t Count, class Root>
std::array<Word, Count> root_fractions(Root root) {
  std::array<Word, Count> words{};
  int prime = 1;
  for (Word& word : words) {
    for (bool composite = true; composite;) {
      ++prime;
      composite = false;
      for (int divisor = 2; divisor * divisor <= prime; ++divisor)
        composite |= prime % divisor == 0;
    }
    word = static_cast<Word>(static_cast<std::uint64_t>(std::ldexp(root(prime), 32)));
  }
  return words;
}

void absorb(State& state, const char* block) {
  static const auto constants = root_fractions<64>([](double x) { return std::cbrt(x); });
  using std::rotr;
  std::array<Word, 64> w{};
  for (int k = 0; k < 64; ++k) w[k / 4] = w[k / 4] << 8 | static_cast<unsigned char>(block[k]);
  for (int k = 16; k < 64; ++k) {
    w[k] = w[k - 16] + (rotr(w[k - 15], 7) ^ rotr(w[k - 15], 18) ^ w[k - 15] >> 3) + w[k - 7] +
           (rotr(w[k - 2], 17) ^ rotr(w[k - 2], 19) ^ w[k - 2] >> 10);
  }
  State round = state;
  for (int k = 0; k < 64; ++k) {
    const auto [a, b, c, d, e, f, g, h] = round;
    const Word first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[k] + w[k];
    const Word second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    round = {first + second, a, b, c, d + first, e, f, g};
  }
  for (int k = 0; k < 8; ++k) state[k] += round[k];
}

}  // namespace

std::string sha256(std::string_view data) {
  static const State initial = root_fractions<8>([](double x) { return std::sqrt(x); });
  State state = initial;
  const std::uint64_t bits = 8 * data.size();
  for (; data.size() >= 64; data.remove_prefix(64)) absorb(state, &data.front());
  std::string tail = std::string(data) + '\x80';
  tail.resize(tail.size() <= 56 ? 56 : 120);
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bits >> shift);
  for (std::size_t at = 0; at < tail.size(); at += 64) absorb(state, tail.data() + at);
  std::string digits;
  for (const Word word : state) {
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

}  // namespace kiln::detail
