#include "jit/disk_cache.hpp"

#include <sys/wait.h>

#include <csignal>

#include "jit/sha256.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

namespace fs = std::filesystem;
using detail::DiskCache;

TEST_CASE("SHA-256 gives the standard's example digests") {
  CHECK(detail::sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(detail::sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  CHECK(detail::sha256(std::string(1'000'000, 'a')) ==
        "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_CASE("a damaged or misplaced cache entry is not loaded") {
  const TemporaryFolder folder;
  const DiskCache cache{folder.path};
  cache.store("a", "image");
  CHECK(cache.load("a") == "image");
  const std::string entry = read_file(folder.path / "a.kiln-kernel");
  folder.write("b.kiln-kernel", entry);
  CHECK(cache.load("b").empty());
  for (const std::string& damaged :
       {entry.substr(0, entry.size() - 1), entry + "x", std::string()}) {
    folder.write("a.kiln-kernel", damaged);
    CHECK(cache.load("a").empty());
  }
}

TEST_CASE("the cache stays within its bound, and removes nothing else") {
  const TemporaryFolder folder;
  const DiskCache cache{folder.path, 5000};
  folder.write("notes.txt", std::string(9000, 'x'));
  for (int k = 0; k < 20; ++k) {
    cache.store(std::to_string(k), std::string(1000, 'x'));
    fs::last_write_time(folder.path / (std::to_string(k) + ".kiln-kernel"),
                        fs::file_time_type::clock::now() - std::chrono::minutes(100 - k));
  }
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 5);
  CHECK((cache.load("15").empty() && !cache.load("16").empty() &&
         fs::exists(folder.path / "notes.txt")));
}

TEST_CASE("a cache of small entries stays near its bound, though few stores look at it") {
  const TemporaryFolder folder;
  const DiskCache cache{folder.path, 200'000};
  for (int k = 0; k < 1000; ++k) cache.store(std::to_string(k), std::string(436, 'x'));
  const auto entries = std::distance(fs::directory_iterator(folder.path), {});
  CHECK((entries >= 400 && entries < 440));
}

TEST_CASE("an unwritable cache costs nothing but time") {
  const TemporaryFolder folder;
  const DiskCache cache{fs::path(folder.write("file", "")) / "below"};
  CHECK_NOTHROW(cache.store("a", "image"));
  CHECK(cache.load("a").empty());
}

TEST_CASE(
    "processes that race on an entry, and are killed while writing it, never leave half of one") {
  const TemporaryFolder folder;
  const DiskCache cache{folder.path};
  const std::string image(300'000, 'k');
  cache.store("shared", image);
  std::vector<pid_t> writers;
  for (int k = 0; k < 3; ++k) {
    writers.push_back(fork());
    if (writers.back() != 0) continue;
    alarm(20);
    while (true) cache.store("shared", image);
  }
  for (const pid_t writer : writers) {
    for (int k = 0; k < 10; ++k) CHECK(cache.load("shared").size() == image.size());
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
  }
  CHECK(cache.load("shared").size() == image.size());
}

}  // namespace kiln::test
