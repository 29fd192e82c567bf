#pragma once

#include "families/segments/cuda/flat.cuh"
#include "families/segments/cuda/teams.cuh"
