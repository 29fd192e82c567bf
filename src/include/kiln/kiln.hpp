// All of kiln. It needs a C++20 compiler, and no CUDA header.
#pragma once

#include <kiln/bincount.hpp>
#include <kiln/chain.hpp>
#include <kiln/chain_operators.hpp>
#include <kiln/device_csr.hpp>
#include <kiln/dispatch.hpp>
#include <kiln/join.hpp>
#include <kiln/kiln_patterns.hpp>
#include <kiln/matrix_market.hpp>
#include <kiln/merge.hpp>
#include <kiln/partition.hpp>
#include <kiln/random.hpp>
#include <kiln/segmented_sort.hpp>
#include <kiln/solve.hpp>
#include <kiln/sort.hpp>
