#pragma once

#include <kiln/types.hpp>
#include <stdexcept>

namespace kiln {

/// What every failure in kiln throws. The message names the cause and the remedy.
class KILN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kiln
