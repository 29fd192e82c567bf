// The sparse products of the CPU, and the reduction that may follow one.
#pragma once

#include "families/reduce/cpu.hpp"
#include "families/spmv/cpu/folding.hpp"
