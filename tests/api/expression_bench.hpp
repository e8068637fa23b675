#pragma once

#include <deque>
#include <hipfuse/ops.hpp>

#include "tests/api/support.hpp"

namespace hipfuse::testing {

using namespace ops;
using enum DataType;

/// Collects inputs and expectations, and checks them all with one build.
class Bench : public RunningGraph {
public:
    template <class Element>
    Expr given(DataType type, const Shape& shape, const std::vector<Element>& values,
               const Shape& strides = {}) {
        Expr x = ops::input(graph, "x", type, shape, strides);
        succeeds(buffers_.emplace_back().assign(handle, values));
        pointers_[x.tensor()] = buffers_.back().data();
        return x;
    }
    Expr floats(const Shape& shape, const Floats& values) { return given(FLOAT, shape, values); }

    Expr scalar(DataType type, void* value) {
        Expr x = runtime_scalar(graph, "scalar", type);
        pointers_[x.tensor()] = value;
        return x;
    }

    /// The memory starts as -9 everywhere.
    void expect_memory(const TensorPtr& tensor, const Floats& values) {
        expected_.emplace_back(&buffers_.emplace_back(upload(Floats(values.size(), -9))), values);
        pointers_[tensor] = buffers_.back().data();
    }
    void expect(const Expr& x, const Shape& shape, const Floats& values) {
        CHECK(x.shape() == shape);
        expect_memory(ops::output(cast(x, FLOAT), "y"), values);
    }

    void check() {
        build();
        succeeds(run(pointers_));
        for (std::size_t index = 0; index < expected_.size(); ++index) {
            CAPTURE(index);
            CHECK(download(*expected_[index].first) == expected_[index].second);
        }
    }

private:
    std::deque<DeviceBuffer> buffers_;
    std::unordered_map<TensorPtr, void*> pointers_;
    std::vector<std::pair<const DeviceBuffer*, Floats>> expected_;
};

}  // namespace hipfuse::testing
