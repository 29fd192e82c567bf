// Synthetic matrices, the same on every run and at any thread count.
#pragma once

#include <kiln/csr.hpp>
#include <string>

namespace kiln::bench {

/// `fem`, `stencil`, `road` or `powerlaw`, each with an optional `:ENTRIES`; or `NAME-like`.
CsrMatrix<double> synthetic_matrix(const std::string& name);

/// The stand-ins for the larger matrices of the study, as `NAME-like`.
std::vector<std::string> stand_in_names();
CsrMatrix<double> stand_in(const std::string& name);

}  // namespace kiln::bench
