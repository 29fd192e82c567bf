// Products with several vectors at once.
#pragma once

#include "families/blocks/cuda/dense.cuh"
#include "families/blocks/cuda/spmm.cuh"
