// `kiln-bench solve`: one system from files.
#pragma once

#include "bench/session.hpp"

namespace kiln::bench {

struct SolveRequest {
  std::string b_file;
  std::string x_file;
  std::string method = "auto";
  std::string preconditioner = "auto";
  SolveOptions options{.rtol = 1e-8, .history = true};
};

/// Gives x, and adds the solve to the session's records. One that has not converged is reported as
/// a failure, and still gives its x.
std::vector<double> solve_system(Session& session, const SolveRequest& request);

}  // namespace kiln::bench
