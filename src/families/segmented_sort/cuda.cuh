// Sorts within segments: see cuda/tiles.cuh, and host/on_gpu.cpp for the order of the launches.
#pragma once

#include "families/segmented_sort/cuda/merges.cuh"
#include "families/segmented_sort/cuda/row_chunks.cuh"
#include "families/segmented_sort/cuda/tiles.cuh"
