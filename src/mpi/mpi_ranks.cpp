#include "mpi/mpi_ranks.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <thread>
#include <utility>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

constexpr int tag = 0;

/// Longer ones go in parts. So a count fits an int, and a rank that has run out of memory still has
/// room for any message that it must discard.
constexpr std::size_t longest_message = 4 << 20;
char discarded[longest_message];

struct Abandoned : std::exception {
  const char* what() const noexcept override { return "another rank has failed"; }
};

bool is_empty(const MPI_Status& status) {
  int is_cancelled = 0;
  int bytes = 0;
  MPI_Test_cancelled(&status, &is_cancelled);
  if (is_cancelled == 0) MPI_Get_count(&status, MPI_BYTE, &bytes);
  return is_cancelled == 0 && bytes == 0;
}

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

int attribute_key() {
  const auto forget = [](MPI_Comm, int, void* kept, void*) {
    delete static_cast<std::shared_ptr<MpiRanks>*>(kept);
    return int{MPI_SUCCESS};
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr);
  return key;
}

}  // namespace

void MpiRanks::require_mpi() {
  int initialized = 0;
  MPI_Initialized(&initialized);
  if (initialized == 0 || is_finalized())
    fail("kiln::mpi works only between MPI_Init and MPI_Finalize");
}

std::shared_ptr<MpiRanks> MpiRanks::of(MPI_Comm comm) {
  require_mpi();
  int is_unfit = comm == MPI_COMM_NULL ? 1 : 0;
  if (is_unfit == 0) MPI_Comm_test_inter(comm, &is_unfit);
  if (is_unfit != 0) fail("kiln::mpi cannot work on MPI_COMM_NULL or on an intercommunicator");

  static const int key = attribute_key();
  std::shared_ptr<MpiRanks>* kept = nullptr;
  int is_there = 0;
  MPI_Comm_get_attr(comm, key, static_cast<void*>(&kept), &is_there);
  if (is_there != 0) return *kept;

  MPI_Comm duplicate = MPI_COMM_NULL;
  if (MPI_Comm_dup(comm, &duplicate) != MPI_SUCCESS) fail("MPI cannot duplicate the communicator");
  MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_ARE_FATAL);
  const Node node = Node::join(duplicate);
  std::unique_ptr<std::shared_ptr<MpiRanks>> made;
  try {
    made = std::make_unique<std::shared_ptr<MpiRanks>>();
    *made = std::make_shared<MpiRanks>(duplicate, node);
  } catch (const std::bad_alloc&) {
    made.reset();
  }
  is_there = made ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &is_there, 1, MPI_INT, MPI_MIN, duplicate);
  if (!made) MPI_Comm_free(&duplicate);
  if (is_there == 0) fail("a rank is out of memory");
  kept = made.release();
  MPI_Comm_set_attr(comm, key, kept);
  return *kept;
}

MpiRanks::MpiRanks(MPI_Comm duplicate, Node node) : comm_(duplicate), node_(node) {
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

MpiRanks::~MpiRanks() {
  if (!is_finalized()) MPI_Comm_free(&comm_);
}

/// A call within another, as of a product by a preconditioner, leaves the agreement to the outer.
void MpiRanks::guard(const Work& work, bool ends_in_agreement) {
  require_mpi();
  if (is_guarded_) return work();
  is_guarded_ = true;
  try {
    work();
    if (ends_in_agreement) agree();
  } catch (...) {
    is_guarded_ = false;
    throw_on_all();
  }
  is_guarded_ = false;
}

/// Where ranks outnumber cores, one that only spins keeps out the one that it waits for. Elsewhere
/// it must not yield, since any other busy process would then take the core for a whole time slice.
MPI_Status MpiRanks::complete(MPI_Request& request) const {
  constexpr int eager_polls = 200;
  for (int polls = 0;; polls = std::min(polls + 1, eager_polls)) {
    MPI_Status status;
    int is_done = 0;
    MPI_Test(&request, &is_done, &status);
    if (is_done != 0) return status;
    if (node_.is_crowded && polls == eager_polls) std::this_thread::yield();
  }
}

void MpiRanks::post(const Message& message, bool receives) {
  for (std::size_t at = 0; at < message.bytes; at += longest_message) {
    char* data = static_cast<char*>(const_cast<void*>(message.data)) + at;
    const int bytes = int(std::min(longest_message, message.bytes - at));
    MPI_Request* handle = &requests_.emplace_back(Request{MPI_REQUEST_NULL, receives}).handle;
    if (receives) MPI_Irecv(data, bytes, MPI_BYTE, message.rank, tag, comm_, handle);
    else MPI_Isend(data, bytes, MPI_BYTE, message.rank, tag, comm_, handle);
  }
}

void MpiRanks::exchange(std::span<const Message> sends, std::span<const Message> receives,
                        const Work& meanwhile) {
  if (has_given_up_) abandon();
  try {
    for (const Message& message : receives) post(message, true);
    for (const Message& message : sends) post(message, false);
    if (meanwhile) meanwhile();
    for (Request& request : requests_) {
      const MPI_Status status = complete(request.handle);
      if (!request.receives || !is_empty(status)) continue;
      ++others_given_up_;
      abandon();
    }
  } catch (...) {
    give_up();  // The messages must end while their memory is there.
    throw;
  }
  requests_.clear();
}

void MpiRanks::abandon() {
  is_abandoning_ = true;
  throw Abandoned();
}

void MpiRanks::give_up() noexcept {
  if (std::exchange(has_given_up_, true)) return;
  for (int other = 0; other < size_; ++other) {
    if (other == rank_) continue;
    MPI_Request notice = MPI_REQUEST_NULL;
    MPI_Isend(discarded, 0, MPI_BYTE, other, tag, comm_, &notice);
    MPI_Request_free(&notice);
  }
  // The last first: else a message could slip past its own receive into a later, shorter one.
  for (auto request = requests_.rbegin(); request != requests_.rend(); ++request) {
    if (!request->receives || request->handle == MPI_REQUEST_NULL) continue;
    MPI_Cancel(&request->handle);
    if (is_empty(complete(request->handle))) ++others_given_up_;
  }
  while (others_given_up_ < size_ - 1) {
    MPI_Request any = MPI_REQUEST_NULL;
    MPI_Irecv(discarded, longest_message, MPI_BYTE, MPI_ANY_SOURCE, tag, comm_, &any);
    if (is_empty(complete(any))) ++others_given_up_;
  }
  for (Request& request : requests_) complete(request.handle);
  requests_.clear();
}

/// The lowest rank that has an error of its own tells it to the others.
void MpiRanks::throw_on_all() {
  char message[4096] = {};
  int teller = std::exchange(is_abandoning_, false) ? size_ : rank_;
  const auto keep = [&](const char* cause) { std::snprintf(message, sizeof message, "%s", cause); };
  try {
    throw;
  } catch (const std::bad_alloc&) {
    keep("out of memory");
  } catch (const std::exception& error) {
    keep(error.what());
  } catch (...) {
    keep("an exception that is no std::exception");
  }
  give_up();
  ++failures_;
  has_given_up_ = false;
  others_given_up_ = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MIN, comm_, &request);
  complete(request);
  if (teller == size_) fail("a rank failed, and the caller's own function hid its error");
  MPI_Ibcast(message, sizeof message, MPI_CHAR, teller, comm_, &request);
  complete(request);
  fail("rank ", teller, ": ", static_cast<const char*>(message));
}

// Recursive doubling. Both partners combine the same two operands in the same order. Beyond a power
// of two, the first ranks pair up beforehand, and the odd one of each pair sits out.
void MpiRanks::reduce(void* data, std::size_t bytes, Combination combination) {
  if (bytes == 0 || is_alone()) return;
  // Nothing is allocated once the messages have begun.
  operand_.resize(std::max(operand_.size(), bytes));
  requests_.reserve(2 * (bytes / longest_message + 1));
  const auto talk = [&](int other, bool sends, void* into) {
    exchange(std::array{Message{other, data, sends ? bytes : 0}},
             std::array{Message{other, into, into != nullptr ? bytes : 0}}, {});
  };
  const auto combine_with = [&](int other, bool sends) {
    talk(other, sends, operand_.data());
    if (other < rank_)
      std::swap_ranges(operand_.data(), operand_.data() + bytes, static_cast<char*>(data));
    combination.apply(data, operand_.data(), bytes, combination.context);
  };

  const int seats = int(std::bit_floor(unsigned(size_)));
  const int pairs = size_ - seats;
  const bool is_paired = rank_ < 2 * pairs;
  if (is_paired && rank_ % 2 == 1) {
    talk(rank_ - 1, true, nullptr);
    return talk(rank_ - 1, false, data);
  }
  if (is_paired) combine_with(rank_ + 1, false);
  const int seat = is_paired ? rank_ / 2 : rank_ - pairs;
  for (int distance = 1; distance < seats; distance *= 2) {
    const int opposite = seat ^ distance;
    combine_with(opposite + std::min(opposite, pairs), true);
  }
  if (is_paired) talk(rank_ + 1, true, nullptr);
}

/// A collective of MPI's own is safe straight after an agreement: nothing can fail in between.
std::vector<std::uint64_t> MpiRanks::trade_counts(const std::vector<std::uint64_t>& counts) {
  std::vector<std::uint64_t> given(size_);
  agree();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ialltoall(counts.data(), 1, MPI_UINT64_T, given.data(), 1, MPI_UINT64_T, comm_, &request);
  complete(request);
  return given;
}

}  // namespace kiln::detail
