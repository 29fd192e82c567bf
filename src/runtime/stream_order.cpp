#include "runtime/stream_order.hpp"

#include <atomic>
#include <mutex>
#include <vector>

namespace kiln::detail {
namespace {

std::atomic<std::uint64_t> legacy_uses{0};
std::atomic<std::size_t> foreign_count{0};

struct ForeignStreams {
  std::mutex mutex;
  std::vector<const ForeignStream*> all;
};

ForeignStreams& foreign() {
  static auto& streams = *new ForeignStreams;
  return streams;
}

}  // namespace

ForeignStream::ForeignStream(Gpu& gpu, Stream stream) : gpu_(gpu), stream_(stream) {
  const std::lock_guard lock(foreign().mutex);
  foreign().all.push_back(this);
  ++foreign_count;
}

ForeignStream::~ForeignStream() {
  const std::lock_guard lock(foreign().mutex);
  std::erase(foreign().all, this);
  --foreign_count;
  try {
    hold_back_legacy();
  } catch (const std::exception&) {
    return;  // The driver is gone, and the stream's work with it.
  }
}

void ForeignStream::catch_up() {
  const std::uint64_t now = legacy_uses.load();
  if (now == seen_) return;
  if (gpu_.is_capturing(stream_))
    gpu_.synchronize(legacy_stream);  // A graph cannot wait for outside work.
  else gpu_.order(stream_, legacy_stream);
  seen_ = now;
}

void ForeignStream::hold_back_legacy() const {
  if (!gpu_.is_capturing(stream_)) gpu_.order(legacy_stream, stream_);
}

LegacyWork::LegacyWork(Gpu& gpu, bool wait_for_others) {
  if (!wait_for_others || foreign_count.load() == 0) return;
  const std::lock_guard lock(foreign().mutex);
  for (const ForeignStream* stream : foreign().all) {
    if (&stream->gpu_ == &gpu) stream->hold_back_legacy();
  }
}

LegacyWork::~LegacyWork() { ++legacy_uses; }

}  // namespace kiln::detail
