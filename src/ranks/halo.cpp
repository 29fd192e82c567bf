#include "ranks/halo.hpp"

#include "ranks/collectives.hpp"

namespace kiln::detail {

Halo::Plan Halo::plan(Ranks& ranks, const Split& cols, const Ghosts& ghosts, Device device) {
  std::vector<std::vector<std::int64_t>> wanted(ranks.size());
  for (const std::int64_t column : ghosts.columns()) wanted[cols.owner(column)].push_back(column);
  const auto asked = trade(ranks, wanted);
  Plan plan;
  std::vector<std::int64_t> places;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (!wanted[rank].empty()) plan.sources.push_back({rank, wanted[rank].size()});
    if (!asked[rank].empty()) plan.targets.push_back({rank, asked[rank].size()});
    for (const std::int64_t column : asked[rank]) places.push_back(column - cols.first());
  }
  plan.places = DeviceVec<std::int64_t>::from_host(places, device);
  return plan;
}

Halo::Halo(Ranks& ranks, const Split& cols, const Ghosts& ghosts, Type type, Device device)
    : ranks_(ranks),
      type_(type),
      plan_(plan(ranks, cols, ghosts, device)),
      place_(device == Device::cpu() || mpi_takes_device_memory() ? Parcel::Place::device
                                                                  : Parcel::Place::host),
      outgoing_(plan_.places.size() * size_of(type), device, place_),
      incoming_(ghosts.columns().size() * size_of(type), device, place_),
      uploaded_(place_ == Parcel::Place::host ? incoming_.bytes() : 0, 1, device),
      side_(device) {}

void Halo::pack(Queue& queue, const void* x) {
  gather(queue, x, plan_.places.data(),
         {outgoing_.data(), plan_.places.size(), type_, queue.device()});
  side_.wait_for(queue);
}

void Halo::post(Ranks::Messages& messages) {
  side_.wait();  // The values are packed, and the last ghosts have been used.
  char* at = incoming_.data();
  for (const auto& [rank, count] : plan_.sources) {
    messages.receive(rank, at, count * size_of(type_));
    at += count * size_of(type_);
  }
  at = outgoing_.data();
  for (const auto& [rank, count] : plan_.targets) {
    messages.send(rank, at, count * size_of(type_));
    at += count * size_of(type_);
  }
}

const void* Halo::unpack(Queue& queue) {
  if (uploaded_.data() == nullptr) return incoming_.data();
  incoming_.upload(side_, uploaded_.data());
  queue.wait_for(side_);
  return uploaded_.data();
}

}  // namespace kiln::detail
