// What a graph knows about the memory that its work uses. It goes by address, so a view counts as
// much as the vector behind it, and memory that is not kiln's is simply never heard of again.
#pragma once

#include <array>
#include <atomic>
#include <kiln/memory.hpp>
#include <map>
#include <memory>
#include <vector>

namespace kiln::detail {

enum class Use : std::uint8_t { read, write, read_by_host };

/// `work` holds anything. The other two start as zeros, and their kernels leave them fit for reuse.
enum class Area : std::uint8_t { work, counters, status };
using Areas = std::array<std::shared_ptr<Buffer>, 3>;

class Capture {
 public:
  /// kiln checks its own graphs at each replay. It cannot check the caller's, so those keep what
  /// they use.
  enum class Owner : std::uint8_t { kiln, caller };

  explicit Capture(Owner owner) : owner_(owner) {}
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// The capture that the caller has begun on `stream`, if any. It lives as long as their graph.
  static Capture* of_caller(Device device, Stream stream);
  /// Frees what the caller's graphs kept, if they have since been destroyed.
  static void collect_ended();
  /// How many of those still keep memory.
  static std::size_t count_of_callers();
  /// Tells the graphs that use a buffer that it is going. They may take it over.
  static void notice_free(Buffer& buffer) noexcept;

  /// A captured call uses `range`.
  void note_inside(const Range& range, Use use);
  /// The capturing thread uses it in a call that runs at once, and that no replay will repeat.
  /// Both throw if such a call reads what the graph writes.
  void note_outside(const Range& range, Use use);

  /// A graph is replayed inside this one, which so uses all that it does.
  void include(const Capture& inner);

  void keep(const std::shared_ptr<Buffer>& scratch);
  /// The caller may launch their graph on any stream, so it shares no scratch with a queue.
  Areas& areas_of(Stream stream);
  bool has_lost_memory() const { return lost_memory_; }

 private:
  struct Note {
    std::uintptr_t end = 0;
    bool inside = false;
    bool written = false;
    bool read_outside = false;
  };

  Note& note_for(const Range& range);
  void refuse_overlap(const Range& range, bool Note::* flag) const;

  Owner owner_;
  std::atomic<bool> lost_memory_ = false;
  bool reads_outside_ = false;
  std::map<std::uintptr_t, Note> notes_;
  std::vector<std::shared_ptr<Buffer>> kept_;
  std::map<Stream, Areas> areas_;
};

}  // namespace kiln::detail
