#pragma once

#include <hipfuse/graph.hpp>

#include "codegen/base/fork_safe.hpp"
#include "src/hipdnn/backend/graph.hpp"

// The steps from a graph to a plan: a heuristic or an engine, then a configuration.
namespace hipfuse::hipdnn {

class PlanningStep : public Descriptor {
    bool finalizes_once() const final { return true; }
};

class EngineDescriptor final : public PlanningStep {
public:
    static constexpr std::string_view kind = "engine";

    EngineDescriptor() = default;
    explicit EngineDescriptor(std::shared_ptr<GraphDescriptor> graph)
        : graph_(std::move(graph)), id_(HIPFUSE_HIPDNN_ENGINE_ID) {}
    std::string_view noun() const override { return kind; }

    /// Builds on the first call.
    const Graph& built() const;

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;

    std::shared_ptr<GraphDescriptor> graph_;
    std::optional<std::int64_t> id_;
    mutable ForkSafeMutex mutex_;
    mutable std::optional<Graph> built_;
};

class HeuristicDescriptor final : public PlanningStep {
public:
    std::string_view noun() const override { return "engine heuristic"; }

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;
    hipdnnStatus_t early_get_status() const override { return HIPDNN_STATUS_BAD_PARAM_NOT_FINALIZED; }
    void get_results(const Wanted& wanted) const;

    std::shared_ptr<GraphDescriptor> graph_;
    std::optional<hipdnnBackendHeurMode_t> mode_;
    bool find_first_ = false;
    std::shared_ptr<EngineDescriptor> engine_;  // null if it declines
};

class ConfigDescriptor final : public PlanningStep {
public:
    static constexpr std::string_view kind = "engine configuration";

    std::string_view noun() const override { return kind; }
    const Graph& built() const { return engine_->built(); }

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;

    std::shared_ptr<EngineDescriptor> engine_;
};

class PlanDescriptor final : public PlanningStep {
public:
    static constexpr std::string_view kind = "execution plan";

    std::string_view noun() const override { return kind; }
    const Graph& built() const { return *built_; }

private:
    bool set_attribute(const Given& given) override;
    bool get_attribute(const Wanted& wanted) const override;
    void complete() override;

    std::shared_ptr<ConfigDescriptor> config_;
    Dims varying_;                  // a uid, then an axis, for each
    const Graph* built_ = nullptr;  // the engine's, so that executing takes no lock
};

}  // namespace hipfuse::hipdnn
