// Matrices and vectors from entries that any rank may bring, as finite elements do.
#include "mpi/matrix.hpp"
#include "mpi/share.hpp"

namespace kiln::detail {
namespace {

using std::int32_t;
using std::int64_t;

void check_indices(const char* caller, const char* name, std::span<const int64_t> indices,
                   std::size_t count, int64_t end, bool may_be_negative) {
  if (indices.size() != count)
    fail(caller, ": there are ", indices.size(), " ", name, " but ", count,
         " values; the lengths must be equal");
  for (std::size_t k = 0; k < count; ++k) {
    if (indices[k] >= end || (indices[k] < 0 && !may_be_negative))
      fail(caller, ": element ", k, " of the ", name, " is ", indices[k], ", but must be 0 to ",
           end - 1);
  }
}

template <class T>
struct LocalTriplets {
  void add(int64_t row, int64_t column, T value) {
    rows.push_back(int32_t(row));
    columns.push_back(int32_t(column));
    values.push_back(value);
  }

  SparseMatrix<T> laid_out(std::size_t height, std::size_t width, const SparseOptions& options,
                           Device device) && {
    const auto moved = [&]<class U>(std::vector<U>& array) {
      return DeviceVec<U>::from_host(std::exchange(array, {}), device);
    };
    const auto i = moved(rows);
    const auto j = moved(columns);
    const auto v = moved(values);
    return SparseMatrix<T>::from_triplets(height, width, i, j, v, options);
  }

  std::vector<int32_t> rows, columns;
  std::vector<T> values;
};

/// Lists the rows that occur, and replaces each by its position in that list.
std::vector<int64_t> number_rows(std::vector<int32_t>& rows, std::size_t height) {
  std::vector<int32_t> number(height);
  for (const int32_t row : rows) number[row] = 1;
  std::vector<int64_t> listed;
  for (std::size_t row = 0; row < height; ++row) {
    if (std::exchange(number[row], int32_t(listed.size())) != 0) listed.push_back(int64_t(row));
  }
  for (int32_t& row : rows) row = number[row];
  return listed;
}

/// The triplets are this rank's own by now.
template <class T>
RankMatrix<T> assembled(const Split& rows, const Split& cols, std::vector<int64_t> row_indices,
                        std::vector<int64_t> columns, std::vector<T> values,
                        const SparseOptions& options, Device device) {
  const std::size_t given = values.size();
  const SharedWindow window = Window::of(cols, device, columns);
  const GhostFinder finder(*window);
  LocalTriplets<T> own;
  LocalTriplets<T> border;
  std::vector<int64_t> of_border;
  for (std::size_t k = 0; k < given; ++k) {
    const int64_t row = row_indices[k] - rows.first();
    if (cols.owns(columns[k])) {
      own.add(row, columns[k] - cols.first(), values[k]);
    } else {
      border.add(row, finder.ghost_of(columns[k]), values[k]);
      of_border.push_back(int64_t(k));
    }
  }
  row_indices = std::vector<int64_t>();
  columns = std::vector<int64_t>();
  values = std::vector<T>();
  const std::vector<int64_t> border_rows = number_rows(border.rows, rows.count());
  return {
      std::make_shared<SplitMatrix<T>>(
          rows, window, std::move(own).laid_out(rows.count(), cols.count(), options, device),
          DeviceVec<int64_t>::from_host(border_rows, device),
          std::move(border).laid_out(border_rows.size(), window->ghosts().size(), options, device)),
      options.replaceable, given, DeviceVec<int64_t>::from_host(of_border, device)};
}

}  // namespace
}  // namespace kiln::detail

namespace kiln::mpi {

template <class T>
SparseMatrix<T> SparseMatrix<T>::from_triplets(MPI_Comm comm, std::size_t local_rows,
                                               std::size_t cols,
                                               View<const std::int64_t> row_indices,
                                               View<const std::int64_t> columns,
                                               View<const T> values, const SparseOptions& options,
                                               std::optional<Device> device) {
  using namespace detail;
  return RankMatrix<T>::build(comm, device, [&](const std::shared_ptr<Ranks>& ranks, Device on) {
    constexpr const char* caller = "from_triplets";
    const OnHost i(row_indices, caller, "row_indices");
    const OnHost j(columns, caller, "columns");
    const OnHost v(values, caller, "values");
    const auto [row_split, col_split] = splits_of(ranks, type_of<T>, local_rows, cols);
    check_indices(caller, "row indices", i, v.size(), row_split.total(), options.skip_negative);
    check_indices(caller, "columns", j, v.size(), col_split.total(), options.skip_negative);
    Route route(row_split, i, [&](std::size_t k) { return i[k] >= 0 && j[k] >= 0; });
    std::vector<std::int64_t> own_rows = route.deliver<std::int64_t>(i);
    std::vector<std::int64_t> own_columns = route.deliver<std::int64_t>(j);
    RankMatrix<T> matrix = assembled(row_split, col_split, std::move(own_rows),
                                     std::move(own_columns), route.deliver<T>(v), options, on);
    if (options.replaceable) matrix.route = std::move(route);
    return matrix;
  });
}

template <class T>
DeviceVec<T> assemble_vector(const SparseMatrix<T>& matrix, View<const std::int64_t> indices,
                             detail::Given<View<const T>> values) {
  using namespace detail;
  const Split& rows = RankMatrix<T>::of(matrix).split->rows();
  DeviceVec<T> share;
  rows.ranks()->together([&] {
    constexpr const char* caller = "assemble_vector";
    const OnHost i(indices, caller, "indices");
    const OnHost v(values, caller, "values");
    check_indices(caller, "indices", i, v.size(), rows.total(), true);
    const Route route(rows, i, [&](std::size_t k) { return i[k] >= 0; });
    const std::vector<std::int64_t> at = route.deliver<std::int64_t>(i);
    const std::vector<T> terms = route.deliver<T>(v);
    std::vector<T> sums(rows.count());
    for (std::size_t k = 0; k < at.size(); ++k) sums[at[k] - rows.first()] += terms[k];
    share = DeviceVec<T>::from_host(sums, matrix.device());
  });
  return share;
}

#define KILN_INSTANTIATE_ASSEMBLY(T)                                                          \
  template SparseMatrix<T> SparseMatrix<T>::from_triplets(                                    \
      MPI_Comm, std::size_t, std::size_t, View<const std::int64_t>, View<const std::int64_t>, \
      View<const T>, const SparseOptions&, std::optional<Device>);                            \
  template DeviceVec<T> assemble_vector(const SparseMatrix<T>&, View<const std::int64_t>,     \
                                        View<const T>);
KILN_INSTANTIATE_ASSEMBLY(float)
KILN_INSTANTIATE_ASSEMBLY(double)

}  // namespace kiln::mpi
