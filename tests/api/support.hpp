#pragma once

#include <functional>
#include <hipfuse/hipfuse.hpp>
#include <numeric>
#include <stdexcept>

#include "tests/model/support.hpp"

namespace hipfuse::testing {

using Sizes = std::vector<std::int64_t>;
using Floats = std::vector<float>;

inline void succeeds(const Error& error) {
    INFO(error);
    REQUIRE(error.is_good());
}

inline void fails(const Error& error, Words words) {
    CHECK(error.is_bad());
    check_words(error.err_msg, words);
}

inline void fails(const Error& error, ErrorCode code, Words words) {
    CHECK(to_string(error.code) == to_string(code));
    check_words(error.err_msg, words);
}

inline void rejected(const std::function<void()>& action, Words words) {
    try {
        action();
        FAIL_CHECK("not rejected, with \"" << *words.begin() << '"');
    } catch (const std::invalid_argument& error) {
        check_words(error.what(), words);
    }
}

inline Floats counting(std::size_t count, float first = 0) {
    Floats values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

/// A graph of floats, with short ways to describe it.
struct FloatGraph {
    Graph graph;

    FloatGraph() {
        graph.set_io_data_type(DataType::FLOAT)
            .set_intermediate_data_type(DataType::FLOAT)
            .set_compute_data_type(DataType::FLOAT);
    }

    static TensorPtr input(const std::string& name, const Sizes& dims, const Sizes& strides) {
        return Graph::tensor(TensorAttributes().set_name(name).set_dim(dims).set_stride(strides));
    }
    static TensorPtr output(const std::string& name, TensorPtr tensor) {
        tensor->set_name(name).set_output(true);
        return tensor;
    }
    TensorPtr apply(PointwiseMode mode, const TensorPtr& a) {
        return graph.pointwise(a, PointwiseAttributes().set_mode(mode));
    }
    TensorPtr apply(PointwiseMode mode, const TensorPtr& a, const TensorPtr& b) {
        return graph.pointwise(a, b, PointwiseAttributes().set_mode(mode));
    }
    TensorPtr reduce(ReductionMode mode, const TensorPtr& x, const Sizes& dims) {
        TensorPtr y = graph.reduction(x, ReductionAttributes().set_mode(mode));
        y->set_dim(dims);
        return y;
    }
};

/// The same, on the default device.
struct RunningGraph : FloatGraph {
    Handle handle;
    DeviceBuffer workspace;

    RunningGraph() { succeeds(handle.open()); }

    void build() {
        succeeds(graph.build(handle));
        std::int64_t bytes = -1;
        succeeds(graph.get_workspace_size(bytes));
        succeeds(workspace.allocate(handle, bytes));
    }
    Error run(const std::unordered_map<TensorPtr, void*>& pointers) const {
        return graph.execute(handle, pointers, workspace.data());
    }
    DeviceBuffer upload(const Floats& values) const {
        DeviceBuffer buffer;
        succeeds(buffer.assign(handle, values));
        return buffer;
    }
    Floats download(const DeviceBuffer& buffer) const {
        Floats values;
        succeeds(buffer.download(handle, values));
        return values;
    }
    static void* at(const DeviceBuffer& buffer, std::size_t element) {
        return static_cast<float*>(buffer.data()) + element;
    }
};

}  // namespace hipfuse::testing
