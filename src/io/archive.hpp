// Finds the matrix in a tar archive, whether that is POSIX's, pax's or GNU's.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "io/unpacked_file.hpp"

namespace kiln::detail {

class Archive {
 public:
  static constexpr std::size_t block = 512;
  static bool starts_with(std::string_view header);

  /// `header` is the block that `file`, opened at `path`, has just given.
  Archive(UnpackedFile& file, const std::string& path, std::string header);

  const std::string& member() const { return member_; }
  /// The member's next bytes; fewer only at its end.
  std::size_t read(char* to, std::size_t capacity);

 private:
  /// Moves on to the next .mtx file, and returns its path.
  std::optional<std::string> next_matrix();
  void skip(std::uint64_t bytes);
  /// Of the files seen so far.
  std::string choose() const;
  void check_the_rest();

  UnpackedFile& file_;
  std::string namesake_;  ///< The archive's own name, ending in .mtx.
  std::string header_;    ///< If not empty, it has been read ahead.
  std::vector<std::string> seen_;
  std::string member_;
  std::uint64_t left_ = 0;
  std::uint64_t padding_ = 0;
  bool checked_ = false;
};

}  // namespace kiln::detail
