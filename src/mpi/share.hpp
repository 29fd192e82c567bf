// One rank's entries of a matrix, on the host, parted by whose columns they name.
#pragma once

#include <kiln/csr.hpp>

#include "ranks/ghost_finder.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

template <class T>
struct Share {
  Split rows;
  SharedWindow cols;
  CsrMatrix<T> own{};     ///< The entries in this rank's columns, counted from its first.
  CsrMatrix<T> border{};  ///< The others, whose columns number the ghosts.
  /// Where the border's entries stand among all, in the order in which they were given.
  std::vector<std::int64_t> of_border{};
};

/// The elements themselves, or a copy of those on a GPU.
template <class T>
class OnHost : public std::span<const T> {
 public:
  OnHost(View<const T> view, const char* caller, const char* name) {
    check_memory(caller, name, view);
    const bool is_there = view.device() == Device::cpu();
    if (!is_there) copy_ = view.to_host();
    std::span<const T>::operator=({is_there ? view.data() : copy_.data(), view.size()});
  }

 private:
  std::vector<T> copy_;
};

/// Collective. The splits of a matrix of which this rank has so many rows.
std::pair<Split, Split> splits_of(const std::shared_ptr<Ranks>& ranks, Type type,
                                  std::size_t own_rows, std::size_t cols);

// Both are collective. Their windows are for that device.

template <class T>
Share<T> share_of_rows(const std::shared_ptr<Ranks>& ranks, const CsrView<T, std::int64_t>& given,
                       Device device);
template <class T>
Share<T> share_of_file(const std::shared_ptr<Ranks>& ranks, const std::string& path, Device device);

}  // namespace kiln::detail
