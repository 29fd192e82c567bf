// What nearly every file of tests includes. Parsing it once saves a third of their build.
#include "tests/unit/support.hpp"
