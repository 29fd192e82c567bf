// The matrices that a command line names.
#pragma once

#include <kiln/csr.hpp>
#include <kiln/sparse_matrix.hpp>

#include "bench/draw.hpp"
#include "bench/session.hpp"

namespace kiln::bench {

struct Input {
  std::string name;
  CsrMatrix<double> csr;
  double read_us = 0;  ///< 0 for a synthetic matrix.
};

/// A file, or synthetic:NAME.
Input load_matrix(const std::string& source);

Input draw_matrix(Draw& draw);

inline CsrMatrix<float> in_f32(const CsrMatrix<double>& csr) {
  return {csr.rows, csr.cols, csr.row_offsets, csr.columns, {csr.values.begin(), csr.values.end()}};
}

/// Calls f on each matrix of the settings' files, folders and synthetic names.
void each_matrix(Session& session, const std::function<void(const Input&)>& f);

SparseOptions sparse_options(const Settings& settings);

/// The solvers' method or preconditioner of this name, which the command line has checked.
template <class Enum>
Enum named(const std::string& name) {
  int number = 0;
  while (name != name_of(Enum(number))) ++number;
  return Enum(number);
}

/// A matrix's arrays on a device, with 32-bit offsets, as peers take them.
template <class T>
struct DeviceCsr {
  DeviceVec<std::int32_t> offsets;
  DeviceVec<std::int32_t> columns;
  DeviceVec<T> values;
  CsrView<T> view;

  DeviceCsr(const CsrMatrix<T>& csr, Device device)
      : offsets(DeviceVec<std::int32_t>::from_host(narrow(csr), device)),
        columns(DeviceVec<std::int32_t>::from_host(csr.columns, device)),
        values(DeviceVec<T>::from_host(csr.values, device)),
        view{csr.rows, csr.cols, offsets, columns, values} {}

  peers::SparseProblem problem(const CsrMatrix<T>& host, const T* x, T* y) const {
    return {type_of<T>,          host.rows,         host.cols, host.nnz(), offsets.data(),
            columns.data(),      values.data(),     x,         y,          host.row_offsets.data(),
            host.columns.data(), host.values.data()};
  }

 private:
  static std::vector<std::int32_t> narrow(const CsrMatrix<T>& csr) {
    if (csr.nnz() >> 31 != 0)
      throw std::runtime_error("kiln-bench times matrices of fewer than 2^31 entries");
    return {csr.row_offsets.begin(), csr.row_offsets.end()};
  }
};

}  // namespace kiln::bench
