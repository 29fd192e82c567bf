#include "ranks/split.hpp"

#include <numeric>

#include "ranks/collectives.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

int64_t even_start(int64_t total, int64_t parts, int64_t k) {
  return total / parts * k + std::min(k, total % parts);
}

}  // namespace

void require_narrow(std::size_t count, const char* what) {
  if (count > highest<std::int32_t>)
    fail("a rank takes at most ", highest<std::int32_t>, what, ", not ", count, "; use more ranks");
}

Split::Split(std::shared_ptr<Ranks> ranks, std::vector<int64_t> starts)
    : ranks_(std::move(ranks)), starts_(std::move(starts)) {
  require_narrow(count(), " rows or columns");
}

Split Split::of_counts(std::shared_ptr<Ranks> ranks, std::size_t count) {
  require_narrow(count, " rows or columns");
  std::vector<int64_t> starts = gather_all(*ranks, int64_t(count));
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
  return {std::move(ranks), std::move(starts)};
}

Split Split::alone(std::size_t count) { return {Ranks::alone(), {0, int64_t(count)}}; }

template <class Start>
Split Split::with_starts(Start start) const {
  std::vector<int64_t> starts(starts_.size());
  for (int64_t k = 0; k < std::ssize(starts); ++k) starts[k] = start(k);
  return {ranks_, std::move(starts)};
}

Split Split::for_columns(int64_t cols) const {
  if (cols == total()) return *this;
  return with_starts([&](int64_t k) { return even_start(cols, ranks_->size(), k); });
}

Split Split::onto(int holders, int group) const {
  const int size = ranks_->size();
  return with_starts([&](int64_t k) {
    const int64_t holders_before = (k * holders + size - 1) / size;
    return group * even_start(total() / group, holders, holders_before);
  });
}

Split Split::by_whole(int group) const { return scaled(group, group); }

Split Split::scaled(int factor, int divisor) const {
  return with_starts([&](int64_t k) { return starts_[k] / divisor * factor; });
}

int Split::holders() const {
  int found = 0;
  for (std::size_t k = 1; k < starts_.size(); ++k) found += starts_[k] > starts_[k - 1];
  return found;
}

}  // namespace kiln::detail
