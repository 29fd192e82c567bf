// The connected components of the graph in a Matrix Market file, whichever way its edges point.
// Each node takes the least label among its neighbours, until none changes.
#include <iostream>
#include <jobs_patterns.hpp>
#include <kiln/kiln.hpp>
#include <numeric>

int main(int argc, char** argv) try {
  if (argc != 2) throw kiln::Error("usage: connected_components GRAPH.mtx");
  const kiln::SparseMatrix<float> edges_out(kiln::read_matrix_market<float>(argv[1]));
  const kiln::SparseMatrix<float> edges_in = edges_out.transposed();
  std::vector<std::int32_t> nodes(edges_out.rows());
  std::iota(nodes.begin(), nodes.end(), 0);
  const auto own = kiln::DeviceVec<std::int32_t>::from_host(nodes);
  kiln::DeviceVec<std::int32_t> label = own, next = own;
  kiln::DeviceScalar<bool> changed(true);

  kiln::Queue queue;
  const kiln::Graph both_ways = queue.capture([&] {
    jobs::spread(queue, edges_out, label, false, next, changed);
    jobs::spread(queue, edges_in, next, changed, label, changed);
  });
  both_ways.replay_while(changed, std::ssize(nodes));

  std::cout << kiln::cast<int>(label == own).sum() << " components\n";
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
