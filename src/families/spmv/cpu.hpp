// The two sparse products of the CPU.
#pragma once

#include "families/spmv/cpu/hll.hpp"
