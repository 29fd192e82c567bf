#pragma once

#include "python/native/operation.hpp"
#include "solvers/any_solver.hpp"

namespace kiln::python {

/// The processes that share a job: this one alone, or those of a communicator.
struct Team {
  std::shared_ptr<detail::Ranks> ranks = detail::Ranks::alone();

  /// `Ranks::together`, for work with a result.
  template <class Work>
  auto together(Work work) const {
    std::optional<decltype(work())> result;
    ranks->together([&] { result.emplace(work()); });
    return std::move(result).value();
  }
};

/// What the solvers take of a matrix, across ranks or not.
struct SystemMatrix {
  detail::AnyMatrix any;

  Team team() const {
    return {std::visit([](const auto& typed) { return typed->rows().ranks(); }, any)};
  }
};

/// One of kiln's preconditioners. The package's Python lets one thread at a time use it.
struct BuiltOperator {
  detail::AnyOperator any;
};

}  // namespace kiln::python
