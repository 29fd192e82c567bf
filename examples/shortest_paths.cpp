// Bellman and Ford's shortest paths from the first node of the graph in a Matrix Market file, where
// entry (i, j) is the length of the road from i to j. The device sweeps until nothing changes.
#include <iostream>
#include <jobs_patterns.hpp>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw kiln::Error("usage: shortest_paths GRAPH.mtx");
  const auto roads_in =
      kiln::SparseMatrix<float>(kiln::read_matrix_market<float>(argv[1])).transposed();
  constexpr float unreached = std::numeric_limits<float>::infinity();
  kiln::DeviceVec<float> distance(roads_in.rows(), unreached), next(roads_in.rows());
  distance.subview(0, 1).fill(0);
  kiln::DeviceScalar<bool> changed(true);

  kiln::Queue queue;
  const kiln::Graph two_sweeps = queue.capture([&] {
    jobs::relax(queue, roads_in, distance, next, changed);
    jobs::relax(queue, roads_in, next, distance, changed);
  });
  two_sweeps.replay_while(changed, std::ssize(distance) / 2 + 1);

  if (changed.to_host()) throw kiln::Error("a cycle has a negative length");
  std::cout << kiln::cast<int>(distance < unreached).sum() << " nodes are reached; the farthest is "
            << where(distance < unreached, distance, 0).max() << " away\n";
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
