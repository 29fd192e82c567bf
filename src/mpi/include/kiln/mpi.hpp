// Matrices, products and solvers across the ranks of an MPI communicator. See docs/mpi.md.
//
// Every call that takes a communicator or a matrix is collective. An error on one rank throws a
// kiln::Error on all.
#pragma once

#include <mpi.h>

#include <array>
#include <cstring>
#include <kiln/combination.hpp>
#include <kiln/error.hpp>
#include <kiln/solve.hpp>
#include <memory>
#include <optional>
#include <tuple>

namespace kiln::detail {

class Ranks;
template <class T>
struct RankMatrix;

KILN_API void all_reduce(MPI_Comm comm, void* value, std::size_t bytes, Combination combination);
KILN_API void all_reduce(MPI_Comm comm, const Range& values, Combination combination);
KILN_API void write_across(MPI_Comm comm, const std::string& path, const Range& share);

template <class T>
T number_of(std::uint64_t bits) {
  T number;
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

template <Fold... Folds, std::size_t... K, class... Ts>
std::tuple<Ts...> fold_across(MPI_Comm comm, std::index_sequence<K...> /*places*/, Ts... values) {
  using Cells = std::array<std::uint64_t, sizeof...(Ts)>;
  const auto combine = [](const Cells& a, const Cells& b) {
    return Cells{bits_of(fold_of_two<Folds>(number_of<Ts>(a[K]), number_of<Ts>(b[K])))...};
  };
  Cells cells{bits_of(values)...};
  all_reduce(comm, &cells, sizeof cells, combination_of<Cells>(combine));
  return {number_of<Ts>(cells[K])...};
}

}  // namespace kiln::detail

namespace kiln::mpi {

/// One of the node's GPUs, by the rank's place on the node; or the CPU, as for `default_device`.
[[nodiscard]] KILN_API Device device_of_rank(MPI_Comm comm);

/// `combine(left, right)` of all ranks' values, in the order of the ranks. It must be associative,
/// and must not throw. Every rank gets the same bits.
template <class T, std::invocable<T, T> Combine>
[[nodiscard]] T all_reduce(MPI_Comm comm, T value, Combine combine) {
  static_assert(std::is_trivially_copyable_v<T>, "the value travels as its bytes");
  detail::all_reduce(comm, &value, sizeof value, detail::combination_of<T>(combine));
  return value;
}

/// Numbers, each under its fold, in one message: `all_reduce<Fold::sum, Fold::max>(comm, a, b)`.
/// It gives a tuple, or the one number.
template <Fold... Folds, class... Ts>
  requires(sizeof...(Folds) == sizeof...(Ts) &&
           ((std::is_arithmetic_v<Ts> && sizeof(Ts) <= 8) && ...))
[[nodiscard]] auto all_reduce(MPI_Comm comm, Ts... values) {
  const auto all = detail::fold_across<Folds...>(comm, std::index_sequence_for<Ts...>(), values...);
  if constexpr (sizeof...(Ts) == 1) return std::get<0>(all);
  else return all;
}

/// In place, element by element, such as the bins of a histogram.
template <Fold Which, class T>
void all_reduce(MPI_Comm comm, View<T> values) {
  detail::all_reduce(comm, values, detail::combination_of<T>(detail::fold_of_two<Which>));
}
template <Fold Which, class T>
void all_reduce(MPI_Comm comm, DeviceVec<T>& values) {
  all_reduce<Which>(comm, values.view());
}

/// One rank's rows on the host, zero-based, with the columns of the whole matrix.
template <class T>
struct CsrRows {
  std::size_t cols = 0;
  std::vector<std::int64_t> row_offsets{0};
  std::vector<std::int64_t> columns;
  std::vector<T> values;
};

/// A matrix whose rows follow one another by rank. Copies share it, new values included.
template <class T>
class KILN_API SparseMatrix {
  static_assert(detail::Same<T, float, double>, "a SparseMatrix holds float or double");

 public:
  using value_type = T;

  /// From this rank's rows. The device is `device_of_rank` unless one is given.
  SparseMatrix(MPI_Comm comm, const CsrRows<T>& rows, const SparseOptions& options = {},
               std::optional<Device> device = {});
  /// The same from arrays on any device: `rows` counts this rank's, and `cols` all.
  SparseMatrix(MPI_Comm comm, const CsrView<T, std::int64_t>& rows,
               const SparseOptions& options = {}, std::optional<Device> device = {});
  /// From zero-based entries in any order, and in the rows of any rank. This rank gets `local_rows`
  /// rows. Duplicates are summed.
  [[nodiscard]] static SparseMatrix from_triplets(
      MPI_Comm comm, std::size_t local_rows, std::size_t cols, View<const std::int64_t> row_indices,
      View<const std::int64_t> columns, View<const T> values, const SparseOptions& options = {},
      std::optional<Device> device = {});
  SparseMatrix(const SparseMatrix&) = default;
  SparseMatrix& operator=(const SparseMatrix&) = default;

  std::size_t rows() const;
  std::size_t cols() const;
  std::size_t nnz() const;
  Device device() const;

  /// This rank's share of y, in y = A x.
  std::size_t first_row() const;
  std::size_t local_rows() const;
  /// Its share of x: that of y if the matrix is square, and else an even one.
  std::size_t first_col() const;
  std::size_t local_cols() const;
  /// The elements of x that it gets from other ranks in each product.
  std::size_t ghosts() const;

  /// Takes new values, on any device, in the order in which this rank gave its entries. For a file,
  /// that is the order of `to_host`.
  void replace_values(View<const T> values);

  /// This rank's rows.
  [[nodiscard]] CsrRows<T> to_host() const;

 private:
  friend struct detail::RankMatrix<T>;
  explicit SparseMatrix(std::shared_ptr<detail::RankMatrix<T>> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::RankMatrix<T>> state_;
};

/// Reads as `kiln::read_matrix_market` does, and gives each rank about as many entries. Only rank 0
/// opens the file.
template <class T>
[[nodiscard]] KILN_API SparseMatrix<T> read_matrix_market(MPI_Comm comm, const std::string& path,
                                                          const SparseOptions& options = {},
                                                          std::optional<Device> device = {});

/// This rank's share of a vector with an element for each of the matrix's rows, or else for each
/// column.
template <class T>
[[nodiscard]] KILN_API DeviceVec<T> read_matrix_market_vector(const SparseMatrix<T>& matrix,
                                                              const std::string& path);
/// Writes the ranks' shares as one column. A failure leaves an earlier file whole.
template <detail::OfFloats Vector>
void write_matrix_market(MPI_Comm comm, const std::string& path, const Vector& share) {
  detail::write_across(comm, path, View<const typename Vector::value_type>(share));
}

/// This rank's share of the vector whose element i is the sum of all ranks' values with the index
/// i, a row of the matrix. Negative indices are left out.
template <class T>
[[nodiscard]] KILN_API DeviceVec<T> assemble_vector(const SparseMatrix<T>& matrix,
                                                    View<const std::int64_t> indices,
                                                    detail::Given<View<const T>> values);

/// y = A x, from this rank's share of x to its share of y.
template <class T>
[[nodiscard]] KILN_API DeviceVec<T> spmv(const SparseMatrix<T>& matrix,
                                         detail::Given<View<const T>> x);
/// The host waits for the queue's earlier work and for the messages, so no graph can hold it.
template <class T>
KILN_API void spmv(Queue& queue, const SparseMatrix<T>& matrix, detail::Given<View<const T>> x,
                   detail::Given<View<T>> y);

/// `kiln::solve`, on shares of b and x.
template <class T>
KILN_API SolveResult solve(const SparseMatrix<T>& matrix, detail::Given<View<const T>> b,
                           detail::Given<View<T>> x, const SolveOptions& options = {});

/// `kiln::Multigrid`, with the same levels on any count of ranks. It keeps the matrix alive.
template <class T>
class KILN_API Multigrid : public kiln::Multigrid<T> {
 public:
  explicit Multigrid(const SparseMatrix<T>& matrix, const MultigridOptions& options = {});
};

/// `kiln::Solver`, on shares of b and x. It keeps the matrix alive.
template <class T>
class KILN_API Solver {
 public:
  Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options = {},
         const OperatorArgument<T>& preconditioner = {});
  /// For an Operator or a function of the caller's, on shares of this size. It borrows an Operator.
  Solver(SolveMethod method, MPI_Comm comm, const OperatorArgument<T>& multiply, std::size_t size,
         Device device, const SolveOptions& options = {},
         const OperatorArgument<T>& preconditioner = {});
  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  /// Every rank gets the same result.
  SolveResult solve(View<const T> b, View<T> x);

 private:
  std::shared_ptr<detail::Ranks> ranks_;
  std::unique_ptr<detail::Solving<T>> state_;
};

extern template class SparseMatrix<float>;
extern template class SparseMatrix<double>;
extern template class Solver<float>;
extern template class Solver<double>;

/// cg, bicgstab, gmres, minres and fgmres: one solve, with a SparseMatrix; or with a communicator,
/// and an Operator or a function.
#define KILN_SOLVER(method)                                                                       \
  template <class T>                                                                              \
  SolveResult method(const SparseMatrix<T>& matrix, detail::Given<View<const T>> b,               \
                     detail::Given<View<T>> x, const SolveOptions& options = {},                  \
                     const detail::Given<OperatorArgument<T>>& preconditioner = {}) {             \
    return Solver<T>(SolveMethod::method, matrix, options, preconditioner).solve(b, x);           \
  }                                                                                               \
  template <detail::OfFloats Vector, class T = typename Vector::value_type>                       \
  SolveResult method(MPI_Comm comm, const detail::Given<OperatorArgument<T>>& multiply,           \
                     const Vector& b, detail::Given<View<T>> x, const SolveOptions& options = {}, \
                     const detail::Given<OperatorArgument<T>>& preconditioner = {}) {             \
    return Solver<T>(SolveMethod::method, comm, multiply, b.size(), b.device(), options,          \
                     preconditioner)                                                              \
        .solve(b, x);                                                                             \
  }
KILN_SOLVER(cg)
KILN_SOLVER(bicgstab)
KILN_SOLVER(gmres)
KILN_SOLVER(minres)
KILN_SOLVER(fgmres)
#undef KILN_SOLVER

}  // namespace kiln::mpi
