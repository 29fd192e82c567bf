// Matrices across ranks. A communicator comes as its Fortran handle, so no header of mpi4py is
// needed.
#include "mpi/matrix.hpp"
#include "python/native/preconditioners.hpp"

namespace kiln::python {
namespace {

using detail::typed_view;
using std::int64_t;

/// Indices of 32 or 64 bits, on any device.
class Indices {
 public:
  explicit Indices(const Range& given) {
    if (given.type == Type::i64) {
      view_ = typed_view<int64_t>(given, "indices");
      return;
    }
    const std::vector<std::int32_t> narrow = typed_view<std::int32_t>(given, "indices").to_host();
    copy_.assign(narrow.begin(), narrow.end());
    view_ = {copy_.data(), copy_.size(), Device::cpu()};
  }
  operator View<const int64_t>() const { return view_; }

 private:
  std::vector<int64_t> copy_;
  View<const int64_t> view_;
};

class RankMatrix {
 public:
  /// From `make.operator()<T>()`.
  template <class Make>
  RankMatrix(Type type, Make make)
      : any_(type == Type::f32 ? Any(make.template operator()<float>())
                               : Any(make.template operator()<double>())) {}

  template <class F>
  auto visit(F f) {
    return std::visit(f, any_);
  }

 private:
  using Any = std::variant<mpi::SparseMatrix<float>, mpi::SparseMatrix<double>>;
  Any any_;
};

RankMatrix from_rows(int comm, std::size_t rows, std::size_t cols, Range offsets, Range columns,
                     Range values, int device, bool replaceable) {
  const Indices wide_offsets(offsets);
  const Indices wide_columns(columns);
  return {values.type, [&]<class T>() {
            const CsrView<T, int64_t> csr{rows, cols, wide_offsets, wide_columns,
                                          typed_view<T>(values, "values")};
            return mpi::SparseMatrix<T>(MPI_Comm_f2c(comm), csr, {.replaceable = replaceable},
                                        device_from(device));
          }};
}

RankMatrix from_file(int comm, const std::string& path, int type, int device, bool replaceable) {
  return {Type(type), [&]<class T>() {
            return mpi::read_matrix_market<T>(MPI_Comm_f2c(comm), path,
                                              {.replaceable = replaceable}, device_from(device));
          }};
}

RankMatrix from_triplets(int comm, std::size_t rows, std::size_t cols, Range row_indices,
                         Range columns, Range values, int device, bool replaceable) {
  const Indices i(row_indices);
  const Indices j(columns);
  const SparseOptions options{
      .replaceable = replaceable, .merge_duplicates = true, .skip_negative = true};
  return {values.type, [&]<class T>() {
            return mpi::SparseMatrix<T>::from_triplets(MPI_Comm_f2c(comm), rows, cols, i, j,
                                                       typed_view<T>(values, "values"), options,
                                                       device_from(device));
          }};
}

/// Binds `work(matrix, arguments...)`, which is generic in the matrix's type.
template <class... Arguments, class Work>
void define(nb::class_<RankMatrix>& bound, const char* name, Work work) {
  bound.def(
      name,
      [work](RankMatrix& self, Arguments... arguments) {
        return self.visit([&](auto& matrix) { return work(matrix, arguments...); });
      },
      nb::call_guard<WithoutGil>());
}

template <class T>
using Typed = mpi::SparseMatrix<T>;

void bind_rank_matrix(nb::module_& module) {
  nb::class_<RankMatrix> bound(module, "RankMatrix");
  define(bound, "facts", []<class T>(Typed<T>& a) {
    return std::vector{a.rows(),       a.cols(),      a.nnz(),        a.first_row(),
                       a.local_rows(), a.first_col(), a.local_cols(), a.ghosts()};
  });
  define(bound, "system",
         []<class T>(Typed<T>& a) { return SystemMatrix{detail::RankMatrix<T>::of(a).split}; });
  define<Range, Range>(bound, "multiply", []<class T>(Typed<T>& a, Range x, Range y) {
    Queue& queue = detail::RankMatrix<T>::of(a).queue;
    detail::wait_for_all_queues(a.device());
    mpi::spmv(queue, a, typed_view<T>(x, "x"), typed_view<T>(y, "y"));
    queue.wait();
  });
  define<Range>(bound, "replace_values", []<class T>(Typed<T>& a, Range values) {
    a.replace_values(typed_view<T>(values, "values"));
    detail::wait_for_all_queues(a.device());
  });
  define<Range, Range, Range>(
      bound, "assemble_vector", []<class T>(Typed<T>& a, Range indices, Range values, Range to) {
        typed_view<T>(to, "to").copy_from(
            mpi::assemble_vector(a, Indices(indices), typed_view<T>(values, "values")));
        detail::wait_for_all_queues(a.device());
      });
  bound.def("read_vector", [](RankMatrix& self, const std::string& path) {
    return self.visit([&]<class T>(Typed<T>& a) {
      std::vector<T> share;
      {
        const WithoutGil unlocked;
        share = mpi::read_matrix_market_vector(a, path).to_host();
      }
      return nb::bytearray(share.data(), share.size() * sizeof(T));
    });
  });
}

}  // namespace

void bind_mpi(nb::module_& module) {
  const auto unlocked = nb::call_guard<WithoutGil>();
  module.def("mpi_library", [] {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
    int length = 0;
    MPI_Get_library_version(text, &length);
    return std::string(text);
  });
  module.def(
      "team_of", [](int comm) { return Team{detail::MpiRanks::of(MPI_Comm_f2c(comm))}; }, unlocked);
  module.def(
      "device_of_rank", [](int comm) { return number_of(mpi::device_of_rank(MPI_Comm_f2c(comm))); },
      unlocked);
  module.def(
      "write_across",
      [](int comm, const std::string& path, Range share) {
        detail::write_across(MPI_Comm_f2c(comm), path, share);
      },
      unlocked);
  bind_rank_matrix(module);
  module.def("matrix_of_rows", from_rows, unlocked);
  module.def("matrix_of_file", from_file, unlocked);
  module.def("matrix_of_triplets", from_triplets, unlocked);
}

}  // namespace kiln::python
