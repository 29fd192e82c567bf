// The three sparse products of a GPU.
#pragma once

#include "families/spmv/cuda/csr.cuh"
#include "families/spmv/cuda/hll.cuh"
