// Lossless codings of a matrix that is already laid out: of its values, and of its popular columns.
#include <algorithm>
#include <kiln/sort.hpp>
#include <set>

#include "families/spmv/host/coding_steps.hpp"
#include "families/spmv/host/storage.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::Codebook;
using abi::i32;
using abi::i64;
using abi::ValueCoding;
using skeleton::Strangers;

void write_all(const Buffer& to, const void* from) {
  copy(nullptr, {const_cast<void*>(from), to.bytes(), Type::u8, Device::cpu()},
       {to.data(), to.bytes(), Type::u8, to.device()});
}

/// Learns the distinct values until they are too many. A sample comes first, and settles most
/// matrices. Leaves the result in `on_device` too.
ValueCoding find_coding(QueueState& queue, const CsrArrays& arrays, const Buffer& on_device) {
  const Buffer strangers(1, sizeof(Strangers), queue.device());
  const auto entries = i64(arrays.entries);
  std::set<abi::u64> known;
  Codebook book{ValueCoding::dictionary, 0, {}};
  write_all(on_device, &book);
  for (i64 count = std::min<i64>(entries, 4096);; count = entries) {
    const bool listing = book.coding == ValueCoding::dictionary;
    set_bytes(queue, strangers.data(), 0, strangers.bytes());
    run_step(queue, count,
             skeleton::FindStrangers{arrays.csr.values, entries, count, arrays.wide(),
                                     listing ? data_of<Codebook>(on_device) : nullptr,
                                     data_of<Strangers>(strangers)});
    const Strangers found = read_back(queue, data_of<Strangers>(strangers));
    const std::size_t before = known.size();
    for (int slot = 0; slot < Strangers::slots; ++slot) {
      if (found.is_taken[slot] != 0) known.insert(found.bits[slot]);
    }
    if (known.size() <= abi::dictionary_size) {
      book.size = i32(known.size());
      std::copy(known.begin(), known.end(), book.dictionary);
    } else {
      if (!arrays.wide() || found.not_single != 0) return ValueCoding::plain;
      book.coding = ValueCoding::single;
    }
    write_all(on_device, &book);
    if (count == entries && (book.coding == ValueCoding::single || known.size() == before))
      return book.coding;
  }
}

struct Tally {
  i32 column;
  std::size_t count;
};

/// The columns that a sample of the entries names more than twice.
std::vector<Tally> tally_columns(QueueState& queue, const abi::Csr& csr, std::size_t entries,
                                 std::size_t count) {
  const Buffer buffer(count, sizeof(i32), queue.device());
  run_step(queue, count,
           skeleton::SampleColumns{csr, i64(entries), i64(count), data_of<i32>(buffer)});
  sort_once({buffer.data(), count, Type::i32, queue.device()});
  const std::vector<i32> samples = read_all<i32>(queue, buffer);
  std::vector<Tally> tallies;
  for (std::size_t k = 2; k < count; ++k) {
    if (samples[k] != samples[k - 2]) continue;
    if (tallies.empty() || tallies.back().column != samples[k]) tallies.push_back({samples[k], 2});
    ++tallies.back().count;
  }
  return tallies;
}

}  // namespace

Codes find_codes(QueueState& queue, const CsrArrays& arrays) {
  if (arrays.csr.values == nullptr) return {ValueCoding::ones};
  Buffer book(1, sizeof(Codebook), queue.device());
  const ValueCoding coding = find_coding(queue, arrays, book);
  return {coding, std::move(book)};
}

void code_values(QueueState& queue, Codes found, Storage& storage) {
  const ValueCoding coding = found.coding;
  if (coding == ValueCoding::plain || coding == ValueCoding::ones) return;
  Buffer& book = found.book;
  abi::Matrix& layout = storage.operand.layout;
  const bool is_hll = storage.operand.is_hll();
  void* values = const_cast<void*>(is_hll ? layout.values : layout.csr.values);
  const Buffer codes(storage.slots, coding == ValueCoding::single ? 4 : 1, queue.device());
  run_step(queue, storage.slots,
           skeleton::EncodeValues{values, storage.operand.type == Type::f64,
                                  data_of<Codebook>(book), codes.data()});
  copy_bytes(queue, values, codes.data(), codes.bytes());
  (is_hll ? layout.book : layout.csr.book) = storage.keep<Codebook>(std::move(book));
}

std::size_t mark_popular_columns(QueueState& queue, Storage& storage, std::size_t shared_bytes) {
  MatrixOperand& matrix = storage.operand;
  abi::Csr& csr = matrix.layout.csr;
  const std::size_t room = most_popular(shared_bytes, matrix.type);
  if (room == 0 || matrix.cols < 2 * room) return 0;
  const std::size_t samples = std::min<std::size_t>(matrix.entries, tuning::popular_samples);
  std::vector<Tally> tallies = tally_columns(queue, csr, matrix.entries, samples);
  const auto last = tallies.begin() + i64(std::min(room, tallies.size()));
  std::nth_element(tallies.begin(), last, tallies.end(), [](Tally a, Tally b) {
    return a.count != b.count ? a.count > b.count : a.column < b.column;
  });
  tallies.erase(last, tallies.end());
  std::vector<i32> columns;
  std::size_t named = 0;
  for (const Tally tally : tallies) {
    columns.push_back(tally.column);
    named += tally.count;
  }
  if (100 * named < tuning::least_popular_percent * samples) return 0;
  std::sort(columns.begin(), columns.end());
  Buffer popular(columns.size(), sizeof(i32), queue.device());
  write_all(popular, columns.data());
  csr.popular = storage.keep<i32>(std::move(popular));
  csr.popular_count = i32(columns.size());
  run_step(queue, matrix.entries, skeleton::MarkPopular{csr}, 64);
  return 100 * named / samples;
}

}  // namespace kiln::detail
