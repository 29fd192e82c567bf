// The part of a vector across ranks that one rank sees: its own range of indices, and ghosts, which
// are indices of other ranks.
//
// A window numbers all of these in rising order; such a number is a place. So rows that are sorted
// by index are sorted by place, and their sums have the same bits however the ranks share them.
#pragma once

#include <kiln/device_vec.hpp>
#include <optional>

#include "ranks/numbering.hpp"
#include "ranks/split.hpp"

namespace kiln::detail {

class Window;
using SharedWindow = std::shared_ptr<const Window>;

class KILN_API Window {
 public:
  /// The ghosts must rise.
  Window(Split split, std::vector<std::int64_t> ghosts, Device device);
  /// With those of the indices that are not the rank's own. They may come in any order, and repeat.
  static SharedWindow of(Split split, Device device, std::vector<std::int64_t> indices = {});

  const Split& split() const { return split_; }
  Ranks& ranks() const { return *split_.ranks(); }
  Device device() const { return device_; }
  const std::vector<std::int64_t>& ghosts() const { return ghosts_; }
  std::size_t below() const { return below_; }
  std::size_t count() const { return split_.count(); }
  std::size_t size() const { return count() + ghosts_.size(); }
  skeleton::Numbering on_device() const {
    return device_ == Device::cpu() ? on_host() : numbering(ghosts_on_gpu_.data());
  }
  skeleton::Numbering on_host() const { return numbering(ghosts_.data()); }

  /// Throws unless every place fits a column of a CSR.
  void require_narrow_places() const;

  SharedWindow without_ghosts() const { return of(split_, device_); }
  SharedWindow with(std::vector<std::int64_t> indices) const;
  /// Each group of `divisor` indices that it touches becomes `factor` indices.
  SharedWindow scaled(int factor, int divisor) const;

  /// A run of the ghosts, or of `Plan::places`.
  struct Neighbour {
    int rank;
    std::size_t first;
    std::size_t count;
  };
  struct Plan {
    std::vector<Neighbour> sources;  ///< They own this rank's ghosts.
    std::vector<Neighbour> targets;  ///< They have ghosts that this rank owns.
    DeviceVec<std::int64_t> places;  ///< What the targets get in turn, from the first own index.
  };
  /// Collective the first time. So ranks must never differ in whether they reuse a window.
  const Plan& plan() const;

  // An array of a window has `width` elements for each place. All but `own` are collective, and
  // pass through the host: they are for set-up. A product takes a `Halo`.

  template <class T>
  View<T> own(View<T> all, std::size_t width = 1) const {
    return all.subview(below_ * width, count() * width);
  }
  /// Sets the ghosts to what their owners have.
  template <class T>
  void share(T* all, std::size_t width = 1) const {
    if (!ranks().is_alone()) share_items(all, sizeof(T) * width);
  }
  /// The array of the window that has these as its own elements.
  DeviceVec<double> extended(DeviceVec<double> values, std::size_t width = 1) const;
  /// Copies the ghosts to their owners. No two ranks may have the same one.
  void give_back(double* all, std::size_t width) const;
  /// Gives every rank the sum, or the greatest, of what all have at each of its places.
  void fold_counts(std::uint32_t* all, Fold which) const;

  /// The window of some of the indices, numbered anew. `running` counts those before each place,
  /// and ends with `chosen`, their number.
  SharedWindow subset(View<const std::int64_t> running, std::size_t chosen) const;
  /// `share`, for an array that holds places of another window, or -1. That window is replaced by
  /// one that has all those indices.
  void share_places(View<std::int32_t> all, SharedWindow& of) const;

 private:
  skeleton::Numbering numbering(const std::int64_t* ghosts) const {
    return {ghosts, std::ssize(ghosts_), std::int64_t(below_), split_.first(), split_.count()};
  }
  void share_items(void* all, std::size_t item) const;
  /// The items that the targets get, on the host.
  template <class T>
  std::vector<T> packed(const T* all, std::size_t width = 1) const;
  template <class T>
  std::vector<T> ghost_items(const T* all, std::size_t width = 1) const;
  template <class T>
  void set_ghost_items(T* all, const std::vector<T>& items, std::size_t width = 1) const;
  /// Sends packed items to the ghosts, or those of the ghosts to their owners.
  template <class T>
  std::vector<T> sent(const std::vector<T>& items, bool to_owners, std::size_t width = 1) const;

  Split split_;
  Device device_;
  std::vector<std::int64_t> ghosts_;
  std::size_t below_;
  DeviceVec<std::int64_t> ghosts_on_gpu_;
  mutable std::optional<Plan> plan_;
};

/// A message for each neighbour, from its run of an array with items of so many bytes.
std::vector<Ranks::Message> messages_for(std::span<const Window::Neighbour> neighbours,
                                         const void* data, std::size_t item);

/// Turns places of one window into those of another. A -1 stays.
void renumber(View<const std::int32_t> places, const Window& from, const Window& to,
              std::int32_t* result);

}  // namespace kiln::detail
