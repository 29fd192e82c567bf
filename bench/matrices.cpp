#include "bench/matrices.hpp"

#include <algorithm>
#include <filesystem>
#include <kiln/matrix_market.hpp>

#include "bench/synthetic.hpp"

namespace kiln::bench {
namespace {

namespace fs = std::filesystem;

/// The length of the extension that marks a matrix file, or 0.
std::size_t extension_length(const std::string& name) {
  for (const std::string_view extension : {".mtx.gz", ".tar.gz", ".mtx", ".tgz"}) {
    if (name.ends_with(extension)) return extension.size();
  }
  return 0;
}

std::vector<std::string> expand(const std::string& source) {
  std::vector<std::string> sources;
  if (source == "synthetic:stand-ins") {
    for (const std::string& name : stand_in_names())
      sources.push_back(std::string(synthetic_prefix) + name);
    return sources;
  }
  std::error_code ignored;
  if (!fs::is_directory(source, ignored)) return {source};
  for (const auto& entry : fs::recursive_directory_iterator(source)) {
    if (!entry.is_directory() && extension_length(entry.path().string()) > 0)
      sources.push_back(entry.path().string());
  }
  if (sources.empty())
    throw std::runtime_error("the folder holds no .mtx, .mtx.gz or .tar.gz file");
  std::sort(sources.begin(), sources.end());
  return sources;
}

}  // namespace

Input load_matrix(const std::string& source) {
  if (source.starts_with(synthetic_prefix))
    return {source, synthetic_matrix(source.substr(synthetic_prefix.size()))};
  Input input{fs::path(source).filename().string(), {}};
  input.name.resize(input.name.size() - extension_length(input.name));
  input.read_us = microseconds_of([&] { input.csr = read_matrix_market<double>(source); });
  return input;
}

void each_matrix(Session& session, const std::function<void(const Input&)>& f) {
  for (const std::string& given : session.settings.inputs) {
    session.attempt(given, [&] {
      for (const std::string& source : expand(given))
        session.attempt(source, [&] { f(load_matrix(source)); });
    });
  }
}

SparseOptions sparse_options(const Settings& settings) {
  return {settings.format == "csr"   ? Format::csr
          : settings.format == "hll" ? Format::hll
                                     : Format::automatic,
          settings.hack_size};
}

}  // namespace kiln::bench
