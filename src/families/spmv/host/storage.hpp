// The device memory of a sparse matrix, and the conversions between its layouts.
#pragma once

#include <kiln/sort.hpp>
#include <kiln/sparse_matrix.hpp>
#include <vector>

#include "families/spmv/host/operand.hpp"
#include "families/spmv/host/prefix_sums.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

/// Zero-based, with 32-bit columns, and not yet cut for threads.
inline abi::Csr plain_csr(std::size_t rows, const void* offsets, bool wide_offsets,
                          const abi::i32* columns, const void* values) {
  abi::Csr csr{};
  csr.rows = static_cast<abi::i64>(rows);
  csr.offsets = offsets;
  csr.wide_offsets = wide_offsets ? 1 : 0;
  csr.columns = columns;
  csr.values = values;
  return csr;
}

/// CSR arrays on a device, owned or not, with what has been learned about them.
struct CsrArrays {
  abi::Csr csr{};
  std::size_t cols = 0;
  std::size_t entries = 0;
  Type type = Type::f64;
  std::size_t longest_row = 0;
  Buffer offsets, columns, values;

  std::size_t rows() const { return csr.rows; }
  bool wide() const { return type == Type::f64; }
  /// In kiln's own CSR.
  std::size_t bytes() const {
    return 4 * (rows() + 1) + entries * (4 + (csr.values != nullptr ? size_of(type) : 0));
  }
};

/// A matrix in one layout.
struct Storage {
  Storage() = default;
  /// Empty as yet, with the size and type of `arrays`.
  explicit Storage(const CsrArrays& arrays) {
    operand.rows = arrays.rows();
    operand.cols = arrays.cols;
    operand.entries = arrays.entries;
    operand.longest_row = arrays.longest_row;
    operand.type = arrays.type;
    slots = arrays.entries;
  }

  MatrixOperand operand;
  std::vector<Buffer> buffers;
  std::size_t slots = 0;  ///< Values in the main array, padding included.

  /// Keeps a new buffer, and returns its memory.
  template <class T>
  T* keep(Buffer buffer) {
    return data_of<T>(buffers.emplace_back(std::move(buffer)));
  }
  std::size_t bytes() const;
};

/// Checks the caller's arrays, and copies them to the queue's device if they are elsewhere. With
/// `drop_ones`, a matrix of ones comes back without values.
CsrArrays checked_csr(QueueState& queue, const RawCsr& raw, bool drop_ones);

struct Triplets {
  std::size_t rows, cols;
  Range row_indices, columns, values;
};

/// Says whether their values are all 1.
bool check_triplets(QueueState& queue, const Triplets& given, bool skips_negative);

std::size_t longest_row(QueueState& queue, const abi::Csr& csr);

/// Zero-based, with 64-bit offsets and explicit values.
CsrArrays recover_csr(QueueState& queue, const MatrixOperand& matrix, Type type);
Buffer recover_offsets(QueueState& queue, const MatrixOperand& matrix);

/// Multiplies from the arrays themselves with `borrow`; else from a compact copy.
Storage store_csr(QueueState& queue, const CsrArrays& arrays, bool borrow);

/// Says how the balanced kernel shares out `storage`'s CSR, or its overflow.
void plan_shares(QueueState& queue, Storage& storage, std::size_t entries, std::size_t longest_row);

struct Codes {
  abi::ValueCoding coding = abi::ValueCoding::plain;
  Buffer book{};
};
/// The shortest coding that holds the values exactly.
Codes find_codes(QueueState& queue, const CsrArrays& arrays);
/// For a `storage` of those same values.
void code_values(QueueState& queue, Codes found, Storage& storage);

/// Renumbers the popular columns of kiln's own CSR, if it has such. Gives their share of the
/// entries, in percent.
std::size_t mark_popular_columns(QueueState& queue, Storage& storage, std::size_t shared_bytes);

/// Rows beyond this length go to the overflow, which bounds both the padding and a thread's work.
abi::i64 longest_lane(const QueueState& queue, const CsrArrays& arrays);

/// The members of `abi::Matrix` of these names.
struct Clusters {
  Buffer order, stages, staged;
  std::size_t count = 0;     ///< Of `staged`.
  std::size_t unstaged = 0;  ///< Those in windows that have too many.
  int most = 0;              ///< In any other window.

  std::size_t gathers() const { return count + 2 * unstaged; }
};
Clusters cluster_rows(QueueState& queue, const CsrArrays& arrays);

/// Its scratch, several times the keys, does not stay with any queue.
inline void sort_once(Range keys, const Range* values = nullptr) {
  Queue sorter(keys.device);
  sort(&sorter, "sort", std::array{Field{keys, Order::ascending, true}}, nullptr,
       values != nullptr ? std::optional(*values) : std::nullopt);
}

/// An HLL layout that is measured but not yet filled.
class HllPlan {
 public:
  /// With `for_gpu`, hacks may take codings that only a GPU multiplies.
  HllPlan(QueueState& queue, const CsrArrays& arrays, int hack_size, bool for_gpu,
          Clusters clusters = {});

  int hack_size() const { return hack_size_; }
  std::size_t padded_entries() const { return total_.slots * hack_size_; }
  std::size_t overflow_entries() const { return total_.overflow_entries; }
  std::size_t widest_hack() const { return total_.longest; }
  bool is_staged() const { return layout_.stages != nullptr; }
  std::size_t staged_gathers() const { return clusters_.gathers(); }
  std::size_t scattered_entries() const { return total_.scattered; }
  std::size_t bytes() const;

  Storage fill() &&;

 private:
  QueueState& queue_;
  const CsrArrays& arrays_;
  int hack_size_;
  std::size_t hack_count_;
  Clusters clusters_;
  Buffer lanes_, hacks_, extents_;
  abi::Matrix layout_{};
  skeleton::Extent total_{};
};

/// Writes the values of `from`, and with `with_columns` its columns, into an HLL matrix.
void fill_hll(QueueState& queue, const MatrixOperand& matrix, const abi::Csr& from, bool wide,
              bool with_columns);

}  // namespace kiln::detail
