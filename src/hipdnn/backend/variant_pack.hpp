#pragma once

#include <hipfuse/graph.hpp>

#include "codegen/graph/graph_spec.hpp"
#include "src/hipdnn/backend/descriptor.hpp"

namespace hipfuse::hipdnn {

/// The pointers of one execution, and any shapes that replace the declared ones.
class VariantPackDescriptor final : public Descriptor {
public:
    static constexpr std::string_view kind = "variant pack";

    std::string_view noun() const override { return kind; }
    void execute(const Graph& graph, const Handle& handle) const;

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;
    Graph::Shapes split_by_rank(const Dims& joined, std::string_view noun) const;

    std::vector<std::int64_t> uids_;
    std::vector<void*> pointers_;
    void* workspace_ = nullptr;
    std::vector<std::int64_t> override_uids_;
    Dims override_ranks_;
    Dims joined_dims_;
    Dims joined_strides_;

    // Made when it is finalised, so that executing allocates nothing.
    Graph::Pointers by_uid_;
    Graph::Shapes dims_;
    Graph::Shapes strides_;
};

}  // namespace hipfuse::hipdnn
