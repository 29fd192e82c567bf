// The sparse products of a GPU, and the reduction that may follow one.
#pragma once

#include "families/reduce/cuda.cuh"
#include "families/spmv/cuda/any_layout.cuh"
#include "families/spmv/cuda/csr.cuh"
#include "families/spmv/cuda/hll.cuh"
#include "families/spmv/cuda/popular.cuh"
