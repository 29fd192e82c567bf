#include "ranks/window.hpp"

#include <kiln/sort.hpp>

#include "algebra/building.hpp"
#include "ranks/collectives.hpp"
#include "ranks/ghost_finder.hpp"
#include "ranks/window_steps.hpp"

namespace kiln::detail {

using abi::i32;
using abi::i64;
using abi::u32;
using abi::u8;

Window::Window(Split split, std::vector<i64> ghosts, Device device)
    : split_(std::move(split)),
      device_(device),
      ghosts_(std::move(ghosts)),
      below_(std::ranges::lower_bound(ghosts_, split_.first()) - ghosts_.begin()) {
  if (ghosts_.empty()) return;
  require_narrow(ghosts_.size(), " columns of other ranks");
  if (device != Device::cpu()) ghosts_on_gpu_ = DeviceVec<i64>::from_host(ghosts_, device);
}

SharedWindow Window::of(Split split, Device device, std::vector<i64> indices) {
  std::erase_if(indices, [&](i64 index) { return split.owns(index); });
  if (!std::ranges::is_sorted(indices))
    kiln::sort(View<i64>(indices.data(), indices.size(), Device::cpu()));
  std::vector<i64> ghosts(indices.begin(), std::unique(indices.begin(), indices.end()));
  return std::make_shared<Window>(std::move(split), std::move(ghosts), device);
}

SharedWindow Window::with(std::vector<i64> indices) const {
  indices.insert(indices.end(), ghosts_.begin(), ghosts_.end());
  return of(split_, device_, std::move(indices));
}

SharedWindow Window::scaled(int factor, int divisor) const {
  std::vector<i64> ghosts;
  for (const i64 ghost : ghosts_) {
    const i64 first = ghost / divisor * factor;
    if (!ghosts.empty() && ghosts.back() >= first) continue;
    for (int k = 0; k < factor; ++k) ghosts.push_back(first + k);
  }
  return std::make_shared<Window>(split_.scaled(factor, divisor), std::move(ghosts), device_);
}

void Window::require_narrow_places() const {
  require_narrow(size(), " columns in a set-up, with those of other ranks");
}

const Window::Plan& Window::plan() const {
  if (plan_) return *plan_;
  Plan plan;
  std::vector<std::vector<i32>> wanted(ranks().size());
  for (std::size_t k = 0; k < ghosts_.size();) {
    const int owner = split_.owner(ghosts_[k]);
    const std::size_t first = k;
    for (; k < ghosts_.size() && ghosts_[k] < split_.start_of(owner + 1); ++k)
      wanted[owner].push_back(i32(ghosts_[k] - split_.start_of(owner)));
    plan.sources.push_back({owner, first, k - first});
  }
  const auto asked = trade(ranks(), std::move(wanted));
  std::vector<i64> places;
  for (int rank = 0; rank < ranks().size(); ++rank) {
    if (!asked[rank].empty()) plan.targets.push_back({rank, places.size(), asked[rank].size()});
    places.insert(places.end(), asked[rank].begin(), asked[rank].end());
  }
  plan.places = DeviceVec<i64>::from_host(places, device_);
  return plan_.emplace(std::move(plan));
}

std::vector<Ranks::Message> messages_for(std::span<const Window::Neighbour> neighbours,
                                         const void* data, std::size_t item) {
  std::vector<Ranks::Message> messages;
  messages.reserve(neighbours.size());
  for (const auto& [rank, first, count] : neighbours)
    messages.push_back({rank, static_cast<const char*>(data) + first * item, count * item});
  return messages;
}

template <class T>
std::vector<T> Window::packed(const T* all, std::size_t width) const {
  const DeviceVec<i64>& places = plan().places;
  auto items = DeviceVec<T>::uninitialized(places.size() * width, device_);
  for_each_index(device_, places.size(),
                 skeleton::MoveItems{items.data(), all + below_ * width, places.data(),
                                     int(sizeof(T) * width), true});
  return items.to_host();
}

template <class T>
std::vector<T> Window::ghost_items(const T* all, std::size_t width) const {
  const View<const T> whole(all, size() * width, device_);
  std::vector<T> items(ghosts_.size() * width);
  whole.subview(0, below_ * width).copy_to_host(std::span(items).first(below_ * width));
  whole.subview((below_ + count()) * width).copy_to_host(std::span(items).subspan(below_ * width));
  return items;
}

template <class T>
void Window::set_ghost_items(T* all, const std::vector<T>& items, std::size_t width) const {
  const View<T> whole(all, size() * width, device_);
  whole.subview(0, below_ * width).copy_from_host(std::span(items).first(below_ * width));
  whole.subview((below_ + count()) * width)
      .copy_from_host(std::span(items).subspan(below_ * width));
}

template <class T>
std::vector<T> Window::sent(const std::vector<T>& items, bool to_owners, std::size_t width) const {
  const auto& [sources, targets, places] = plan();
  std::vector<T> arrived((to_owners ? places.size() : ghosts_.size()) * width);
  const std::size_t item = sizeof(T) * width;
  ranks().exchange(messages_for(to_owners ? sources : targets, items.data(), item),
                   messages_for(to_owners ? targets : sources, arrived.data(), item), {});
  return arrived;
}

void Window::share_items(void* all, std::size_t item) const {
  auto* bytes = static_cast<u8*>(all);
  set_ghost_items(bytes, sent(packed(bytes, item), false, item), item);
}

DeviceVec<double> Window::extended(DeviceVec<double> values, std::size_t width) const {
  if (!ghosts_.empty()) {
    auto all = DeviceVec<double>::uninitialized(size() * width, device_);
    own(all.view(), width).copy_from(values);
    values = std::move(all);
  }
  share(values.data(), width);
  return values;
}

void Window::give_back(double* all, std::size_t width) const {
  if (ranks().is_alone()) return;
  const auto items =
      DeviceVec<double>::from_host(sent(ghost_items(all, width), true, width), device_);
  const DeviceVec<i64>& places = plan().places;
  for_each_index(device_, places.size(),
                 skeleton::MoveItems{all + below_ * width, items.data(), places.data(),
                                     int(sizeof(double) * width), false});
}

void Window::fold_counts(u32* all, Fold which) const {
  if (ranks().is_alone()) return;
  const auto counts = DeviceVec<u32>::from_host(sent(ghost_items(all), true), device_);
  for (const Neighbour& target : plan().targets) {  // No place comes twice for one target.
    for_each_index(device_, target.count,
                   skeleton::FoldCounts{all + below_, counts.data() + target.first,
                                        plan().places.data() + target.first, which == Fold::sum});
  }
  share(all);
}

SharedWindow Window::subset(View<const i64> running, std::size_t chosen) const {
  if (ranks().is_alone()) return of({split_.ranks(), {0, i64(chosen)}}, device_);
  const std::vector<i64> before = ghost_items(running.data());
  const std::vector<i64> after = ghost_items(running.data() + 1);
  const auto count_before = [&](std::size_t place) {
    return running.subview(place, 1).to_host()[0];
  };
  const i64 chosen_below = count_before(below_);
  Split split = Split::of_counts(split_.ranks(), count_before(below_ + count()) - chosen_below);
  std::vector<i64> indices = packed(running.data());
  for (i64& index : indices) index += split.first() - chosen_below;
  indices = sent(indices, false);
  std::vector<i64> ghosts;
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (after[k] > before[k]) ghosts.push_back(indices[k]);
  }
  return std::make_shared<Window>(std::move(split), std::move(ghosts), device_);
}

void Window::share_places(View<i32> all, SharedWindow& of) const {
  if (ranks().is_alone()) return;
  std::vector<i64> indices;
  for (const i32 place : packed(all.data()))
    indices.push_back(place < 0 ? -1 : of->on_host().index_at(place));
  indices = sent(indices, false);
  std::vector<i64> named = indices;
  std::erase(named, -1);
  const SharedWindow wider = of->with(std::move(named));
  renumber(own(all), *of, *wider, own(all).data());
  std::vector<i32> places(indices.size());
  const GhostFinder finder(*wider);
  std::ranges::transform(indices, places.begin(),
                         [&](i64 index) { return index < 0 ? -1 : finder.place_of(index); });
  set_ghost_items(all.data(), places);
  of = wider;
}

void renumber(View<const i32> places, const Window& from, const Window& to, i32* result) {
  to.require_narrow_places();
  auto map = DeviceVec<i32>::uninitialized(from.size(), from.device());
  for_each_index(from.device(), map.size(),
                 skeleton::MapPlaces{from.on_device(), to.on_device(), map.data()});
  for_each_index(from.device(), places.size(),
                 skeleton::LookUpPlaces{places.data(), map.data(), result});
}

}  // namespace kiln::detail
