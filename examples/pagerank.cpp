// PageRank of the graph in a Matrix Market file, where entry (i, j) is a link from i to j.
// One launch does the product, the update, the next step's input and both reductions.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <kiln/kiln.hpp>

using Vector = kiln::DeviceVec<double>;

int main(int argc, char** argv) try {
  if (argc != 2) throw kiln::Error("usage: pagerank GRAPH.mtx");
  auto csr = kiln::read_matrix_market<double>(argv[1]);
  if (csr.rows != csr.cols || csr.rows == 0)
    throw kiln::Error("a graph's matrix is square, and not empty");
  std::fill(csr.values.begin(), csr.values.end(), 1);  // Then the matrix stores no values at all.
  const kiln::SparseMatrix<double> links_out(csr);
  const kiln::SparseMatrix<double> links_in = links_out.transposed();
  const auto pages = static_cast<double>(csr.rows);
  const Vector degree = kiln::spmv(links_out, Vector(csr.rows, 1.0));
  const Vector inverse = where(degree > 0, 1 / degree, 0).collect();

  Vector rank(csr.rows, 1 / pages), share = (rank * inverse).collect(), next_share(csr.rows);
  kiln::DeviceScalar<double> stranded(where(degree == 0, rank, 0).sum()), change(1.0);

  kiln::Queue queue;
  const kiln::Graph ten_steps = queue.capture([&] {
    for (int k = 0; k < 10; ++k) {
      kiln::pagerank_step(queue, links_in, share, inverse, rank, 0.85, pages, stranded, next_share,
                          stranded, change);
      std::swap(share, next_share);
    }
  });
  while (change.to_host() > 1e-12) ten_steps.replay();

  const std::int64_t best = kiln::argsort(rank, kiln::Order::descending).subview(0, 1).to_host()[0];
  std::cout << "page " << best + 1 << " ranks highest, with " << kiln::reduce_max(rank) << '\n';
  return std::abs(kiln::reduce_sum(rank) - 1) < 1e-9 ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
