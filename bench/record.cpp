#include "bench/record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

/// Null for what was not measured.
Json figure(double value) {
  return value > 0 ? Json(std::stod(formatted("{:.6g}", value))) : Json();
}
double ratio(double a, double b) { return b > 0 ? a / b : 0; }

/// New fields go at the end: programs read the CSV by position.
Json fields(const Record& r) {
  return {{"family", r.family},
          {"kernel", r.kernel},
          {"type", r.type},
          {"input", r.input},
          {"n", r.n},
          {"nnz", r.nnz},
          {"backend", r.backend},
          {"threads", r.threads},
          {"chosen", r.chosen ? 1 : 0},
          {"mean_us", figure(r.timing.mean_us)},
          {"median_us", figure(r.timing.median_us)},
          {"gflops", figure(ratio(r.flops / 1e3, r.timing.mean_us))},
          {"gb_per_s", figure(ratio(r.bytes / 1e3, r.timing.median_us))},
          {"setup_us", figure(r.setup_us)},
          {"peer", r.peer},
          {"peer_us", figure(r.peer_us)},
          {"speedup", figure(ratio(r.peer_us, r.timing.median_us))},
          {"mode", r.mode},
          {"read_us", figure(r.read_us)},
          {"transfer_us", figure(r.transfer_us)},
          {"copy_gb_per_s", figure(r.copy_gb_per_s)},
          {"all_peers_us", r.other_peers},
          {"device", r.device},
          {"built_for", r.built_for},
          {"peers_built_for", r.peers_built_for},
          {"spread", figure(r.timing.spread)},
          {"peer_spread", figure(r.peer_spread)},
          {"break_even", figure(r.break_even)},
          {"iterations", r.iterations > 0 ? Json(r.iterations) : Json()},
          {"residual", figure(r.residual)},
          {"history", r.history},
          {"ranks", r.ranks > 0 ? Json(r.ranks) : Json()},
          {"ghosts", r.ranks > 0 ? Json(r.ghosts) : Json()},
          {"sweep", r.origin.sweep},
          {"seed", r.origin.sweep.empty() ? Json() : Json(r.origin.seed)},
          {"case", r.origin.sweep.empty() ? Json() : Json(r.origin.number)},
          {"features", r.features},
          {"busy", r.busy ? 1 : 0}};
}

/// A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe
/// first.
std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = value.get<std::string>();
  if (text.find_first_of("=+-@\t\r'") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted += c == '"' ? "\"\"" : std::string(1, c);
  return quoted + "\"";
}

std::string cell(double value, const char* unit = "") {
  return value > 0 ? formatted("{:.{}f}{}", value, value < 100 ? 2 : 0, unit) : "-";
}

constexpr const char* layout =
    "{:<11} {:<34} {:<22} {:>10} {:<6} {:>3} {:>10} {:>7} {:>7} {:>9} {:>8}  {}\n";

}  // namespace

void Record::add_peer(const std::string& name, const Timing& its) {
  other_peers += formatted("{}{}={:.6g}", other_peers.empty() ? "" : ";", name, its.median_us);
  if (!peer.empty() && peer_us <= its.median_us) return;
  peer = name;
  peer_us = its.median_us;
  peer_spread = its.spread;
}

std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; },
      '?');
  return text;
}

void print_heading(std::ostream& out) {
  out << formatted(layout, "family", "kernel (* kiln's own choice)", "input", "size", "mode", "thr",
                   "median us", "GFLOPS", "GB/s", "setup us", "speed-up", "over");
}

void print_record(std::ostream& out, const Record& r) {
  const std::string family =
      r.origin.sweep.empty() ? r.family : formatted("{} {}", r.origin.sweep, r.origin.number);
  out << formatted(layout, family, r.kernel + (r.chosen ? " *" : ""), printable(r.input),
                   r.nnz > 0 ? r.nnz : r.n, r.mode, r.threads > 0 ? std::to_string(r.threads) : "-",
                   cell(r.timing.median_us), cell(ratio(r.flops / 1e3, r.timing.mean_us)),
                   cell(ratio(r.bytes / 1e3, r.timing.median_us)), cell(r.setup_us),
                   cell(ratio(r.peer_us, r.timing.median_us), "x"),
                   r.busy ? "the machine is too busy to tell" : r.peer)
      << std::flush;
}

void write_csv(std::ostream& out, const std::vector<Record>& records) {
  const Json names = fields({});
  for (auto name = names.begin(); name != names.end(); ++name)
    out << (name == names.begin() ? "" : ",") << name.key();
  for (const Record& record : records) {
    const char* separator = "\n";
    for (const Json& value : fields(record))
      out << std::exchange(separator, ",") << csv_cell(value);
  }
  out << "\n";
}

void write_json(std::ostream& out, const std::vector<Record>& records) {
  Json document{{"format", "kiln-bench"},
                {"version", format_version},
                {"kiln", version()},
                {"records", Json::array()}};
  for (const Record& record : records) document["records"].push_back(fields(record));
  out << document.dump(1, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace kiln::bench
