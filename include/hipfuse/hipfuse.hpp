#pragma once

// The whole API. It needs C++17, and no header of HIP, CUDA or any other library.
#include <hipfuse/cache_counts.hpp>
#include <hipfuse/device_buffer.hpp>
#include <hipfuse/graph.hpp>
#include <hipfuse/ops.hpp>
#include <hipfuse/scalar_value.hpp>
