// Reads a Matrix Market file in blocks, each parsed by all threads while one of them reads the
// next. Memory follows what the file really holds, never what its header claims.
#include <kiln/matrix_market.hpp>

#include "io/parallel.hpp"
#include "io/tally.hpp"
#include "runtime/threads.hpp"

namespace kiln {
namespace detail {
namespace {

template <class T>
CsrMatrix<T> read_whole(const std::string& path) {
  MatrixText text(path, highest<std::int32_t>, cpu_threads());
  const Header header = text.header();
  Tally tally(text.name(), header);
  TripletPieces<T> pieces;
  for (std::string_view block = text.next(); !block.empty();) {
    auto stretches = stretches_of<T, std::int32_t>(block);
    in_parallel(threads_for(block.size() / 4), stretches.size() + 1, [&](std::size_t k) {
      if (k == 0) block = text.next();
      else stretches[k - 1].parse(header, highest<std::uint64_t>);
    });
    for (auto& stretch : stretches)
      text.count_entries(pieces.emplace_back(tally.take(stretch)).size());
  }
  tally.finish();
  tally.refuse_mirrored_entries(pieces);
  return assemble(header, std::move(pieces));
}

template <class Read>
auto within_memory(const std::string& path, Read read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    fail(path, ": out of memory; reading takes up to three times the size of the finished matrix");
  }
}

}  // namespace
}  // namespace detail

template <class T>
CsrMatrix<T> read_matrix_market(const std::string& path) {
  return detail::within_memory(path, [&] { return detail::read_whole<T>(path); });
}

template <class T>
std::vector<T> read_matrix_market_vector(const std::string& path) {
  const CsrMatrix<T> csr = read_matrix_market<T>(path);
  if (csr.rows != 1 && csr.cols != 1)
    detail::fail(path, ": a vector has one column or one row, but this is ", csr.rows, " by ",
                 csr.cols);
  if (csr.cols > detail::rows_on_trust + detail::rows_per_entry * csr.nnz()) {
    detail::fail(path, ": a length of ", csr.cols, " is too great for ", csr.nnz(), " entries");
  }
  return detail::within_memory(path, [&] {
    std::vector<T> dense(csr.rows * csr.cols);
    for (std::size_t r = 0; r < csr.rows; ++r) {
      for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
        dense[r + csr.columns[e]] = csr.values[e];
    }
    return dense;
  });
}

template CsrMatrix<float> read_matrix_market(const std::string&);
template CsrMatrix<double> read_matrix_market(const std::string&);
template std::vector<float> read_matrix_market_vector(const std::string&);
template std::vector<double> read_matrix_market_vector(const std::string&);

}  // namespace kiln
