#include "src/hipdnn/backend/planning.hpp"

#include "codegen/base/failure.hpp"
#include "src/formats/graph_file.hpp"
#include "src/hipdnn/backend/elements.hpp"
#include "src/model/resolve.hpp"

namespace hipfuse::hipdnn {
namespace {

void get_workspace_size(const Graph& built, const Wanted& wanted) {
    std::int64_t bytes = 0;
    check(built.get_workspace_size(bytes));
    wanted.single().one(bytes);
}

}  // namespace

const Graph& EngineDescriptor::built() const {
    if (const std::shared_lock lock(mutex_); built_) return *built_;
    // By way of the public API, so that the process has one set of devices and kernels.
    const std::string bytes = write_graph_binary(graph_->spec());
    Graph graph;
    check(graph.deserialize(std::vector<std::uint8_t>(bytes.begin(), bytes.end())));
    check(graph.build(graph_->handle()));
    const std::scoped_lock lock(mutex_);
    if (!built_) built_ = std::move(graph);
    return *built_;
}

bool EngineDescriptor::set_attribute(const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_ENGINE_OPERATION_GRAPH: graph_ = given.descriptor<GraphDescriptor>(); break;
        case HIPDNN_ATTR_ENGINE_GLOBAL_INDEX: id_ = given.one<std::int64_t>(); break;
        default: return false;
    }
    return true;
}

bool EngineDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_ENGINE_OPERATION_GRAPH: wanted.single().descriptor(graph_); break;
        case HIPDNN_ATTR_ENGINE_GLOBAL_INDEX: wanted.single().optional(id_); break;
        default: return false;
    }
    return true;
}

void EngineDescriptor::complete() {
    require(graph_ != nullptr, "ENGINE_OPERATION_GRAPH");
    require(id_.has_value(), "ENGINE_GLOBAL_INDEX");
    if (id_ != HIPFUSE_HIPDNN_ENGINE_ID) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "no engine has the id {}; the only one is {}", *id_,
               HIPFUSE_HIPDNN_ENGINE_ID);
    }
    try {
        resolve_graph(graph_->spec());
    } catch (const Failure& failure) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "the engine declines the graph: {}", failure.what());
    }
}

bool HeuristicDescriptor::set_attribute(const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH: graph_ = given.descriptor<GraphDescriptor>(); break;
        case HIPDNN_ATTR_ENGINEHEUR_FIND_FIRST_EXT: find_first_ = given.one<bool>(); break;
        case HIPDNN_ATTR_ENGINEHEUR_MODE: {
            const auto mode = given.one<hipdnnBackendHeurMode_t>();
            if (mode < HIPDNN_HEUR_MODE_FALLBACK || mode > HIPDNN_HEUR_MODE_B) {
                refuse(HIPDNN_STATUS_BAD_PARAM, "{} is not a heuristic mode", static_cast<int>(mode));
            }
            mode_ = mode;
            break;
        }
        default: return false;
    }
    return true;
}

bool HeuristicDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH: wanted.single().descriptor(graph_); break;
        case HIPDNN_ATTR_ENGINEHEUR_FIND_FIRST_EXT: wanted.single().one(find_first_); break;
        case HIPDNN_ATTR_ENGINEHEUR_MODE: wanted.single().optional(mode_); break;
        case HIPDNN_ATTR_ENGINEHEUR_RESULTS: get_results(wanted); break;
        default: return false;
    }
    return true;
}

/// Unlike any other get, this one fills in descriptors that the caller made.
void HeuristicDescriptor::get_results(const Wanted& wanted) const {
    not_null(wanted.count, "the place for the count");
    if (wanted.room_for(HIPDNN_TYPE_BACKEND_DESCRIPTOR, engine_ ? 1 : 0) == 0) return;
    const HipdnnBackendDescriptor engine{engine_};
    const auto* const element = &engine;
    unwrap<ConfigDescriptor>(*static_cast<hipdnnBackendDescriptor_t*>(wanted.elements))
        ->set({HIPDNN_ATTR_ENGINECFG_ENGINE, HIPDNN_TYPE_BACKEND_DESCRIPTOR, 1,
               static_cast<const void*>(&element)});
}

void HeuristicDescriptor::complete() {
    require(mode_.has_value(), "ENGINEHEUR_MODE");
    require(graph_ != nullptr, "ENGINEHEUR_OPERATION_GRAPH");
    auto engine = std::make_shared<EngineDescriptor>(graph_);
    try {
        engine->finalize();
        engine_ = std::move(engine);
    } catch (const Refusal& declined) {
        set_last_message(
            declined.what());  // having no results is no fault, but the caller will want the reason
    }
}

bool ConfigDescriptor::set_attribute(const Given& given) {
    if (given.name != HIPDNN_ATTR_ENGINECFG_ENGINE) return false;
    engine_ = given.descriptor<EngineDescriptor>();
    return true;
}

bool ConfigDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_ENGINECFG_ENGINE: wanted.single().descriptor(engine_); break;
        case HIPDNN_ATTR_ENGINECFG_WORKSPACE_SIZE: get_workspace_size(built(), wanted); break;
        default: return false;
    }
    return true;
}

void ConfigDescriptor::complete() { require(engine_ != nullptr, "ENGINECFG_ENGINE"); }

bool PlanDescriptor::set_attribute(const Given& given) {
    switch (given.name) {
        case HIPDNN_ATTR_EXECUTION_PLAN_HANDLE: not_null(given.one<hipdnnHandle_t>(), "the handle"); break;
        case HIPDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG: config_ = given.descriptor<ConfigDescriptor>(); break;
        case HIPFUSE_ATTR_EXECUTION_PLAN_VARYING_DIMS: varying_ = given.list<std::int64_t>(); break;
        default: return false;
    }
    return true;
}

bool PlanDescriptor::get_attribute(const Wanted& wanted) const {
    switch (wanted.name) {
        case HIPDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG: wanted.single().descriptor(config_); break;
        case HIPFUSE_ATTR_EXECUTION_PLAN_VARYING_DIMS: wanted.list<std::int64_t>(varying_); break;
        case HIPDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE: get_workspace_size(built(), wanted); break;
        default: return false;
    }
    return true;
}

void PlanDescriptor::complete() {
    require(config_ != nullptr, "EXECUTION_PLAN_ENGINE_CONFIG");
    if (varying_.size() % 2 != 0) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "the varying dims {} are not pairs of a uid and an axis",
               describe(varying_));
    }
    built_ = &config_->built();
    std::vector<Graph::VaryingDim> dims;
    for (std::size_t index = 0; index < varying_.size(); index += 2)
        dims.push_back({varying_[index], varying_[index + 1]});
    if (!dims.empty()) check(built_->prepare_shapes(dims));
}

}  // namespace hipfuse::hipdnn
