// A hash table's kernels on a GPU: a key at a time, or a large batch in windows.
#pragma once

#include "families/hash/cuda/build.cuh"
#include "families/hash/cuda/direct.cuh"
