// A hash table's kernels on a GPU: a key at a time, a short batch in one block, or a large one in
// windows.
#pragma once

#include "families/hash/cuda/build.cuh"
#include "families/hash/cuda/direct.cuh"
#include "families/hash/cuda/on_chip.cuh"
