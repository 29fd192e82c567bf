#include "runtime/fail.hpp"
#include "solvers/preconditioners/block_inverses.hpp"

namespace kiln {
namespace {

using namespace detail;

template <class T>
class DiagonalBlocks final : public Factors<T> {
 public:
  DiagonalBlocks(const Entries& a, int size) {
    auto largest = DeviceVec<double>::uninitialized(a.rows(), a.device());
    for_each_row(*a.pattern(), skeleton::FindLargestEntries{rows_of(a), largest.data()});
    blocks_ = BlockInverses::of<skeleton::InvertBlocks>(a, size, largest,
                                                        16 * std::numeric_limits<T>::epsilon());
  }

  void apply(Queue& queue, View<const T> r, View<T> z) override { blocks_.multiply(queue, r, z); }

  std::unique_ptr<Factors<T>> refresh(SplitCsr a) override {
    return std::make_unique<DiagonalBlocks>(a.local, blocks_.size);
  }

 private:
  BlockInverses blocks_;
};

}  // namespace

template <class T>
BlockJacobi<T>::BlockJacobi(const Argument& matrix, int block_size)
    : MatrixPreconditioner<T>(borrowed_alone<T>(matrix)) {
  constexpr int most = skeleton::InvertBlocks::most_rows;
  constexpr int size_without_nodes = 4;
  if (block_size < 0 || block_size > most)
    fail("block_size is ", block_size, "; give 1 to ", most, ", or 0");
  const SplitCsr a = this->matrix()->entries();
  if (block_size == 0) {
    const int node = node_size_of(a);
    block_size = node > 1 ? node : size_without_nodes;
  }
  this->set_factors(std::make_unique<DiagonalBlocks<T>>(a.local, block_size));
}

template class BlockJacobi<float>;
template class BlockJacobi<double>;

}  // namespace kiln
