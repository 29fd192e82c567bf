#include "runtime/capture.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/fork.hpp"
#include "runtime/gpu.hpp"

namespace kiln::detail {
namespace {

/// The driver's callback takes the mutex, so nothing that holds it may call the driver.
struct Captures {
  Mutex mutex;
  std::set<std::pair<std::uintptr_t, Capture*>> by_address;
  std::map<std::uint64_t, std::unique_ptr<Capture>> of_callers;
  std::vector<std::uint64_t> ended;
};

Captures& captures() {
  static auto& all = *new Captures;
  return all;
}

std::atomic<bool> any_noted = false;
std::atomic<bool> any_ended = false;

void mark_ended(void* id) {
  const std::lock_guard lock(captures().mutex);
  captures().ended.push_back(reinterpret_cast<std::uintptr_t>(id));
  any_ended = true;
}

std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

}  // namespace

Capture::~Capture() {
  const std::lock_guard lock(captures().mutex);
  for (const auto& [start, note] : notes_) captures().by_address.erase({start, this});
  any_noted = !captures().by_address.empty();
}

Capture* Capture::of_caller(Device device, Stream stream) {
  Gpu& gpu = gpu_at(device.ordinal);
  const std::uint64_t id = gpu.capture_of(stream);
  if (id == no_capture) return nullptr;
  std::unique_lock lock(captures().mutex);
  std::unique_ptr<Capture>& known = captures().of_callers[id];
  if (known) return known.get();
  known = std::make_unique<Capture>(Owner::caller);
  Capture* capture = known.get();
  lock.unlock();
  void* const token = reinterpret_cast<void*>(id);  // NOLINT(performance-no-int-to-ptr)
  try {
    gpu.call_when_graph_ends(stream, mark_ended, token);
  } catch (const Error&) {
    mark_ended(token);
    collect_ended();
    throw;
  }
  return capture;
}

void Capture::collect_ended() {
  if (!any_ended) return;
  std::vector<std::unique_ptr<Capture>> ended;  // Destroyed after the lock.
  const std::lock_guard lock(captures().mutex);
  for (const std::uint64_t id : std::exchange(captures().ended, {})) {
    if (auto node = captures().of_callers.extract(id)) ended.push_back(std::move(node.mapped()));
  }
  any_ended = false;
}

std::size_t Capture::count_of_callers() {
  const std::lock_guard lock(captures().mutex);
  return captures().of_callers.size();
}

void Capture::notice_free(Buffer& buffer) noexcept {
  if (!any_noted) return;
  const std::uintptr_t start = address(buffer.data());
  const std::uintptr_t end = start + buffer.bytes();
  std::shared_ptr<Buffer> taken;
  const std::lock_guard lock(captures().mutex);
  auto& users = captures().by_address;
  for (auto at = users.lower_bound({start, nullptr}); at != users.end() && at->first < end;
       at = users.erase(at)) {
    Capture& user = *at->second;
    if (!user.notes_.extract(at->first).mapped().inside) continue;
    user.lost_memory_ = true;
    if (user.owner_ == Owner::kiln) continue;
    if (!taken) taken = std::make_shared<Buffer>(std::exchange(buffer, Buffer()));
    user.kept_.push_back(taken);
  }
}

Capture::Note& Capture::note_for(const Range& range) {
  captures().by_address.emplace(address(range.data), this);
  any_noted = true;
  Note& note = notes_[address(range.data)];
  note.end = std::max(note.end, address(range.data) + range.bytes());
  return note;
}

void Capture::refuse_overlap(const Range& range, bool Note::* flag) const {
  const std::uintptr_t start = address(range.data);
  const auto overlaps = [&](const auto& entry) {
    return entry.second.*flag && entry.second.end > start;
  };
  if (std::any_of(notes_.begin(), notes_.lower_bound(start + range.bytes()), overlaps)) {
    fail(
        "a call without a queue reads what this capture writes: it runs once, now, and no replay "
        "repeats it; use the queue form, as in y.copy_from(queue, x), or move the call out of the "
        "capture");
  }
}

void Capture::note_inside(const Range& range, Use use) {
  const std::lock_guard lock(captures().mutex);
  if (use == Use::write && reads_outside_) refuse_overlap(range, &Note::read_outside);
  Note& note = note_for(range);
  note.inside = true;
  note.written |= use == Use::write;
}

void Capture::note_outside(const Range& range, Use use) {
  if (use == Use::write) return;
  const std::lock_guard lock(captures().mutex);
  refuse_overlap(range, &Note::written);
  // The host may well look at a value before the graph first changes it.
  if (use == Use::read) note_for(range).read_outside = reads_outside_ = true;
}

void Capture::include(const Capture& inner) {
  std::unique_lock lock(captures().mutex);
  const auto notes = inner.notes_;
  const auto kept = inner.kept_;
  lock.unlock();
  for (const auto& [start, note] : notes) {
    void* const data = reinterpret_cast<void*>(start);  // NOLINT(performance-no-int-to-ptr)
    if (note.inside)
      note_inside({data, note.end - start, Type::u8, {}}, note.written ? Use::write : Use::read);
  }
  for (const auto& scratch : kept) keep(scratch);
}

void Capture::keep(const std::shared_ptr<Buffer>& scratch) {
  const std::lock_guard lock(captures().mutex);
  if (std::find(kept_.begin(), kept_.end(), scratch) == kept_.end()) kept_.push_back(scratch);
}

Areas& Capture::areas_of(Stream stream) {
  const std::lock_guard lock(captures().mutex);
  return areas_[stream];
}

}  // namespace kiln::detail
