// Feeds bytes to the Matrix Market reader. It must give a valid matrix or a kiln::Error.
//
// Built with -fsanitize=fuzzer -DKILN_FUZZING, this is a libFuzzer target, and KILN_FUZZ_GZIP=1
// makes it compress each input first. Built without, it replays the files that it is given.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <kiln/error.hpp>
#include <kiln/matrix_market.hpp>

namespace {

bool is_valid(const kiln::CsrMatrix<double>& csr) {
  const auto& offsets = csr.row_offsets;
  const auto inside = [&](std::int32_t column) {
    return column >= 0 && static_cast<std::size_t>(column) < csr.cols;
  };
  return offsets.size() == csr.rows + 1 && offsets[0] == 0 &&
         std::is_sorted(offsets.begin(), offsets.end()) &&
         offsets.back() == std::ssize(csr.values) &&
         std::all_of(csr.columns.begin(), csr.columns.end(), inside);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  gzFile file = gzopen(path.c_str(), std::getenv("KILN_FUZZ_GZIP") != nullptr ? "wb1" : "wbT");
  gzwrite(file, data, static_cast<unsigned>(size));
  gzclose(file);
  try {
    if (!is_valid(kiln::read_matrix_market<double>(path))) std::abort();
  } catch (const kiln::Error& error) {
    if (!std::string_view(error.what()).starts_with(path)) std::abort();
  }
  return 0;
}

#ifndef KILN_FUZZING
int main(int argc, char** argv) {
  int replayed = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argc > 1 ? argv[1] : ".")) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> bytes{std::istreambuf_iterator<char>(file), {}};
    for (std::size_t size = 0; size <= bytes.size(); ++size, ++replayed)
      LLVMFuzzerTestOneInput(bytes.data(), size);
  }
  return replayed > 0 ? 0 : 1;
}
#endif
