#pragma once

// For a program that was written for cuDNN's frontend. It includes this, and aliases the namespace below.
#include <hipdnn_compatibility/cudnn/cudnn.h>

#include <hipdnn_frontend.hpp>

namespace hipdnn_frontend::compatibility::cudnn_frontend {

using hipdnn_frontend::BuildPlanPolicy_t;
using hipdnn_frontend::DataType_t;
using hipdnn_frontend::error_code_t;
using hipdnn_frontend::error_object;
using hipdnn_frontend::error_t;
using hipdnn_frontend::HeurMode_t;
using hipdnn_frontend::PointwiseMode_t;
using hipdnn_frontend::ReductionMode_t;

namespace graph = hipdnn_frontend::graph;

}  // namespace hipdnn_frontend::compatibility::cudnn_frontend
