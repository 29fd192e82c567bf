// What nearly every file of the benchmark includes, to be parsed once.
#include <cmath>
#include <kiln/kiln.hpp>
#include <numeric>

#include "bench/session.hpp"
#include "bench/text.hpp"
