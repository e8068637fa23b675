#pragma once

// The part of cuDNN's C API that a program of graphs needs: its handle. The statuses are hipDNN's.
#include <hipdnn_frontend/Handle.hpp>

using cudnnHandle_t = hipdnnHandle_t;
using cudnnStatus_t = hipdnnStatus_t;

inline constexpr cudnnStatus_t CUDNN_STATUS_SUCCESS = HIPDNN_STATUS_SUCCESS;

inline cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return hipdnnCreate(handle); }
inline cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return hipdnnDestroy(handle); }
inline cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, hipStream_t stream) {
    return hipdnnSetStream(handle, stream);
}
inline cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, hipStream_t* stream) {
    return hipdnnGetStream(handle, stream);
}
inline const char* cudnnGetErrorString(cudnnStatus_t status) { return hipdnnGetErrorString(status); }

/// Null on failure.
inline hipdnn_frontend::HipdnnHandlePtr create_cudnn_handle() {
    return hipdnn_frontend::createHipdnnHandle().first;
}
