// The two kernels of a top-k.
#pragma once

#include "families/top_k/cuda/chunks.cuh"
#include "families/top_k/cuda/selection.cuh"
