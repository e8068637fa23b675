// hipDNN's engine plugin interface, through which an installed hipDNN hands over its graphs.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "codegen/compile.hpp"
#include "engine_generated.h"
#include "include/hipdnn/hipdnn_backend.h"
#include "src/formats/graph_file.hpp"
#include "src/hipdnn/plugin/stream_device.hpp"
#include "src/runtime/uid_plan.hpp"

namespace hipfuse::plugin {

enum class Status : int {
    success = 0,
    bad_parameter = 1,
    invalid_value = 2,
    internal_error = 3,
    allocation_failed = 4,
    not_applicable = 5,
};

struct Data {
    const void* bytes;
    std::size_t size;
};

struct Buffer {
    std::int64_t uid;
    void* pointer;
};

struct Session {
    void* stream = nullptr;
};

namespace {

constexpr std::int64_t engine_id = HIPFUSE_HIPDNN_ENGINE_ID;
constexpr const char* engine_name = "hipfuse";
constexpr const char* interface_version = "1.3.0";  // the first that is offered tensors of any alignment
constexpr int engine_plugin_type = 1;
constexpr std::int32_t compiles_at_run_time = 0;
constexpr std::int32_t supports_graph_capture = 2;

thread_local std::array<char, HIPDNN_ERROR_STRING_MAX_LENGTH> last_message;

Status record(Status status, std::string_view message) {
    last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
    return status;
}

template <class Action>
Status status_of(const Action& action) noexcept {
    try {
        action();
        return Status::success;
    } catch (const std::invalid_argument& misuse) {
        return record(Status::bad_parameter, misuse.what());
    } catch (const Failure& failure) {
        switch (failure.code()) {
            case ErrorCode::GRAPH_NOT_SUPPORTED: return record(Status::not_applicable, failure.what());
            case ErrorCode::INVALID_VALUE:
            case ErrorCode::ATTRIBUTE_NOT_SET:
            case ErrorCode::INVALID_VARIANT_PACK: return record(Status::invalid_value, failure.what());
            default: return record(Status::internal_error, failure.what());
        }
    } catch (const std::bad_alloc&) {
        return record(Status::allocation_failed, "out of memory");
    } catch (const std::exception& exception) {
        return record(Status::internal_error, exception.what());
    }
}

template <class Pointee>
Pointee* not_null(Pointee* pointer, std::string_view what) {
    if (pointer == nullptr) throw std::invalid_argument(fmt::format("{} is null", what));
    return pointer;
}

template <class Element>
std::span<const Element> array_of(const Element* first, std::uint32_t count, std::string_view what) {
    return {count == 0 ? first : not_null(first, what), count};
}

template <class Value>
Value& result(Value* place) {
    return *not_null(place, "the place for a result");
}

std::string_view bytes_of(const Data* data, std::string_view what) {
    const void* bytes = not_null(not_null(data, what)->bytes, what);
    return {static_cast<const char*>(bytes), data->size};
}

void check_engine(std::int64_t id) {
    if (id != engine_id)
        fail(ErrorCode::INVALID_VALUE, "engine {} is not hipfuse's, which is {}", id, engine_id);
}

GraphSpec configured_graph(const Data* config, const Data* graph) {
    const std::string_view bytes = bytes_of(config, "the engine configuration");
    std::vector<std::uint64_t> aligned(bytes.size() / 8 + 1);
    std::memcpy(aligned.data(), bytes.data(), bytes.size());
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(aligned.data()), bytes.size());
    if (!verifier.VerifyBuffer<wire::EngineConfig>(nullptr)) {
        fail(ErrorCode::INVALID_VALUE, "the engine configuration is cut short or damaged");
    }
    check_engine(flatbuffers::GetRoot<wire::EngineConfig>(aligned.data())->engine_id());
    GraphSpec spec = read_graph_binary(bytes_of(graph, "the graph"));
    // hipDNN's engines bake in a run-time scalar's value if it has one, and ignore any pointer.
    for (TensorSpec& tensor : spec.tensors) tensor.is_runtime_scalar &= !tensor.constant;
    return spec;
}

/// Any graph that cannot be read or run is declined. An error would keep hipDNN from asking other engines.
bool accepts(const Session& session, std::string_view graph) {
    try {
        return !read_graph_binary(graph).nodes.empty() && open_stream_device(session.stream) != nullptr;
    } catch (const Failure& reason) {
        record(Status::success, reason.what());
        return false;
    }
}

/// With no room, hipDNN asks for the count alone.
void list_engine(bool is_listed, std::int64_t* ids, std::uint32_t room, std::uint32_t* count) {
    if (room > 0) not_null(ids, "the array of engines");
    result(count) = is_listed ? 1 : 0;
    if (is_listed && room > 0) *ids = engine_id;
}

class BufferList final : public PointerSource {
public:
    BufferList(const Buffer* buffers, std::uint32_t count)
        : buffers_(array_of(buffers, count, "the array of buffers")) {}
    void* find(std::int64_t uid) const override {
        const auto buffer = std::ranges::find(buffers_, uid, &Buffer::uid);
        return buffer == buffers_.end() ? nullptr : buffer->pointer;
    }

private:
    std::span<const Buffer> buffers_;
};

/// Copies into `lists`, whose memory serves from one execution to the next.
void copy_lists(const std::int64_t* const* given, std::span<const std::uint32_t> ranks,
                std::vector<Dims>& lists) {
    if (lists.size() < ranks.size()) lists.resize(ranks.size());
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        const auto list = array_of(not_null(given, "the array of shapes")[index], ranks[index], "a shape");
        lists[index].assign(list.begin(), list.end());
    }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Status hipdnnPluginGetName(const char** name) {
    return status_of([&] { result(name) = engine_name; });
}

Status hipdnnPluginGetVersion(const char** version) {
    return status_of([&] { result(version) = HIPFUSE_VERSION; });
}

Status hipdnnPluginGetApiVersion(const char** version) {
    return status_of([&] { result(version) = interface_version; });
}

Status hipdnnPluginGetType(int* type) {
    return status_of([&] { result(type) = engine_plugin_type; });
}

void hipdnnPluginGetLastErrorString(const char** message) {
    if (message != nullptr) *message = last_message.data();
}

Status hipdnnEnginePluginGetAllEngineIds(std::int64_t* ids, std::uint32_t room, std::uint32_t* count) {
    return status_of([&] { list_engine(true, ids, room, count); });
}

Status hipdnnEnginePluginGetEngineName(std::int64_t id, const char** name) {
    return status_of([&] {
        check_engine(id);
        result(name) = engine_name;
    });
}

/// Opens no device: hipDNN calls this for every handle, whatever graphs follow.
Status hipdnnEnginePluginCreate(Session** session) {
    return status_of([&] {
        Session*& place = result(session);
        place = new Session;
    });
}

Status hipdnnEnginePluginDestroy(Session* session) {
    return status_of([&] { delete not_null(session, "the handle"); });
}

Status hipdnnEnginePluginSetStream(Session* session, void* stream) {
    return status_of([&] { not_null(session, "the handle")->stream = stream; });
}

Status hipdnnEnginePluginGetApplicableEngineIds(Session* session, const Data* graph, std::int64_t* ids,
                                                std::uint32_t room, std::uint32_t* count) {
    return status_of([&] {
        list_engine(accepts(*not_null(session, "the handle"), bytes_of(graph, "the graph")), ids, room,
                    count);
    });
}

Status hipdnnEnginePluginGetEngineDetails(Session* session, std::int64_t id, const Data* graph,
                                          Data* details) {
    return status_of([&] {
        not_null(session, "the handle");
        not_null(graph, "the graph");
        check_engine(id);
        // They are the same for every graph, so one copy serves the process.
        static constinit Lasting<flatbuffers::DetachedBuffer> lasting;
        const flatbuffers::DetachedBuffer& buffer = lasting.get([] {
            flatbuffers::FlatBufferBuilder builder;
            const auto notes =
                builder.CreateVector(std::vector{compiles_at_run_time, supports_graph_capture});
            builder.Finish(wire::CreateEngineDetails(builder, engine_id, {}, notes));
            return builder.Release();
        });
        result(details) = {buffer.data(), buffer.size()};
    });
}

Status hipdnnEnginePluginDestroyEngineDetails(Session* session, Data* details) {
    return status_of([&] {
        not_null(session, "the handle");
        *not_null(details, "the engine details") = {};
    });
}

Status hipdnnEnginePluginGetWorkspaceSize(Session* session, const Data* config, const Data* graph,
                                          std::size_t* bytes) {
    return status_of([&] {
        void* const stream = not_null(session, "the handle")->stream;
        const GraphSpec spec = configured_graph(config, graph);
        result(bytes) = compile_graph(spec, open_stream_device(stream)->target()).workspace_bytes;
    });
}

Status hipdnnEnginePluginCreateExecutionContext(Session* session, const Data* config, const Data* graph,
                                                UidPlan** plan) {
    return status_of([&] {
        void* const stream = not_null(session, "the handle")->stream;
        UidPlan*& place = result(plan);
        GraphSpec spec = configured_graph(config, graph);
        place = new UidPlan(std::move(spec), open_stream_device(stream));
    });
}

Status hipdnnEnginePluginDestroyExecutionContext(Session* session, UidPlan* plan) {
    return status_of([&] {
        not_null(session, "the handle");
        delete not_null(plan, "the execution context");
    });
}

Status hipdnnEnginePluginGetWorkspaceSizeFromExecutionContext(Session* session, UidPlan* plan,
                                                              std::size_t* bytes) {
    return status_of([&] {
        not_null(session, "the handle");
        result(bytes) = not_null(plan, "the execution context")->workspace_bytes();
    });
}

Status hipdnnEnginePluginExecuteOpGraph(Session* session, UidPlan* plan, void* workspace,
                                        const Buffer* buffers, std::uint32_t count) {
    return status_of([&] {
        not_null(plan, "the execution context")
            ->execute(BufferList(buffers, count), workspace, not_null(session, "the handle")->stream);
    });
}

Status hipdnnEnginePluginExecuteOpGraphWithOverrides(Session* session, UidPlan* plan, void* workspace,
                                                     const Buffer* buffers, std::uint32_t buffer_count,
                                                     std::uint32_t count, const std::int64_t* uids,
                                                     const std::uint32_t* ranks,
                                                     const std::int64_t* const* dims,
                                                     const std::int64_t* const* strides) {
    return status_of([&] {
        thread_local std::vector<Dims> dim_lists;
        thread_local std::vector<Dims> stride_lists;
        const auto rank_list = array_of(ranks, count, "the array of ranks");
        copy_lists(dims, rank_list, dim_lists);
        copy_lists(strides, rank_list, stride_lists);
        const ShapeOverrides overrides{array_of(uids, count, "the array of uids"),
                                       {dim_lists.data(), count},
                                       {stride_lists.data(), count}};
        not_null(plan, "the execution context")
            ->execute(BufferList(buffers, buffer_count), workspace, not_null(session, "the handle")->stream,
                      overrides);
    });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace hipfuse::plugin
