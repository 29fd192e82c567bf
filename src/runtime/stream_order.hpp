// Keeps callers' non-blocking streams in order with the legacy stream, on which memory comes and
// goes. The driver does that for every other stream.
#pragma once

#include <cstdint>

#include "runtime/gpu.hpp"

namespace kiln::detail {

class ForeignStream {
 public:
  ForeignStream(Gpu& gpu, Stream stream);
  ForeignStream(const ForeignStream&) = delete;
  ForeignStream& operator=(const ForeignStream&) = delete;
  ~ForeignStream();

  /// Makes this stream wait for what kiln has put on the legacy stream since the last call.
  void catch_up();

 private:
  friend class LegacyWork;
  void hold_back_legacy() const;

  Gpu& gpu_;
  Stream stream_;
  std::uint64_t seen_ = ~std::uint64_t{0};
};

/// Spans any use of the legacy stream.
class LegacyWork {
 public:
  /// An allocation need not wait for other streams: it touches no memory that is in use.
  explicit LegacyWork(Gpu& gpu, bool wait_for_others = true);
  LegacyWork(const LegacyWork&) = delete;
  LegacyWork& operator=(const LegacyWork&) = delete;
  ~LegacyWork();
};

}  // namespace kiln::detail
