#pragma once

#include "codegen/graph/graph_spec.hpp"
#include "src/hipdnn/backend/descriptor.hpp"

namespace hipfuse::hipdnn {

class TensorDescriptor final : public Descriptor {
public:
    static constexpr std::string_view kind = "tensor";

    explicit TensorDescriptor(TensorSpec spec = {}) : spec_(std::move(spec)) {}
    std::string_view noun() const override { return kind; }
    const TensorSpec& spec() const { return spec_; }

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;

    TensorSpec spec_;
};

}  // namespace hipfuse::hipdnn
