#pragma once

#include "families/segments/cpu/flat.hpp"
#include "families/segments/cpu/widths.hpp"
