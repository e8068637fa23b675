// Plays hipDNN's part: loads the plugin, and calls it by the names and types of hipDNN's interface.
#include <dlfcn.h>
#include <flatbuffers/flatbuffers.h>

#include <cstdlib>

#include "codegen/graph/constants.hpp"
#include "src/formats/graph_file.hpp"
#include "tests/amd/stand_in/state.hpp"
#include "tests/formats/sample.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

enum Status { success = 0, bad_parameter = 1, invalid_value = 2 };

struct Data {
    const void* bytes = nullptr;
    std::size_t size = 0;
};

struct Buffer {
    std::int64_t uid;
    void* pointer;
};

constexpr void* null = nullptr;

std::int64_t fnv1a(std::string_view name) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char letter : name) hash = (hash ^ letter) * 0x100000001b3;
    return static_cast<std::int64_t>(hash);
}

std::string config_for(std::int64_t engine) {
    flatbuffers::FlatBufferBuilder builder;
    const auto start = builder.StartTable();
    builder.AddElement<std::int64_t>(4, engine, 0);
    builder.Finish(flatbuffers::Offset<void>(builder.EndTable(start)));
    return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

Data view(const std::string& bytes) { return {bytes.data(), bytes.size()}; }

struct Host {
    void* library = nullptr;
    void* handle = nullptr;
    const std::int64_t engine = fnv1a("hipfuse");
    const std::string config_bytes = config_for(engine);
    const Data config = view(config_bytes);

    Host() {
        REQUIRE(std::getenv("PLUGIN") != nullptr);
        library = dlopen(std::getenv("PLUGIN"), RTLD_NOW | RTLD_LOCAL);
        if (library == nullptr) FAIL(dlerror());
        ok("Create", &handle);
        ok("SetStream", handle, null);
    }
    ~Host() {
        CHECK(call("Destroy", handle) == success);
        dlclose(library);
    }

    template <class Result = int, class... Arguments>
    Result call_symbol(const std::string& name, Arguments... arguments) const {
        void* const symbol = dlsym(library, name.c_str());
        if (symbol == nullptr) FAIL(dlerror());
        return reinterpret_cast<Result (*)(Arguments...)>(symbol)(arguments...);
    }
    template <class... Arguments>
    int call(const std::string& name, Arguments... arguments) const {
        return call_symbol("hipdnnEnginePlugin" + name, arguments...);
    }
    template <class... Arguments>
    void ok(const std::string& name, Arguments... arguments) const {
        if (call(name, arguments...) != success) FAIL(name << ": " << message());
    }
    std::string message() const {
        const char* text = nullptr;
        call_symbol<void>("hipdnnPluginGetLastErrorString", &text);
        return text;
    }
    std::string text_of(const std::string& name) const {
        const char* text = nullptr;
        REQUIRE(call_symbol("hipdnnPluginGet" + name, &text) == success);
        return text;
    }
    bool accepts(const std::string& bytes) const {
        const Data graph = view(bytes);
        std::int64_t id = 0;
        std::uint32_t count = 9;
        ok("GetApplicableEngineIds", handle, &graph, &id, 1U, &count);
        CHECK(id == (count == 1 ? engine : 0));
        return count != 0;
    }
};

/// Makes any compile, and any reading of the cache, fail.
struct NoCompiling {
    NoCompiling() {
        setenv("HIPFUSE_COMPILE", "never", 1);
        setenv("HIPFUSE_CACHE", "off", 1);
    }
    ~NoCompiling() {
        unsetenv("HIPFUSE_COMPILE");
        unsetenv("HIPFUSE_CACHE");
    }
};

/// y = the column sums of x * k, where k is a run-time scalar.
GraphSpec scaled_sums(std::int64_t rows) {
    using enum DataType;
    return {.tensors = {{1, "x", FLOAT, {rows, 2}, {2, 1}},
                        {2, "k", FLOAT, {1}, {1}, false, std::nullopt, true},
                        {3, "scaled", FLOAT, {rows, 2}, {2, 1}, true},
                        {4, "y", FLOAT, {1, 2}, {2, 1}}},
            .nodes = {{"scale", FLOAT, PointwiseOp{PointwiseMode::MUL}, {0, 1}, 2},
                      {"sum", FLOAT, ReductionOp{ReductionMode::ADD}, {2}, 3}}};
}

TEST_CASE_METHOD(Host, "the plugin describes itself and its one engine") {
    REQUIRE(fnv1a("hipkernel:StandalonePointwise") == 0x39fe68933a65b16e);
    CHECK(text_of("Name") == "hipfuse");
    CHECK_FALSE(text_of("Version").empty());
    CHECK(text_of("ApiVersion") == "1.3.0");
    int type = 0;
    CHECK(call_symbol("hipdnnPluginGetType", &type) == success);
    CHECK(type == 1);
    std::uint32_t count = 0;
    ok("GetAllEngineIds", null, 0U, &count);
    REQUIRE(count == 1);
    std::int64_t id = 0;
    ok("GetAllEngineIds", &id, count, &count);
    CHECK(id == engine);

    const std::string bytes = write_graph_binary(sample_graph());
    const Data graph = view(bytes);
    Data details;
    ok("GetEngineDetails", handle, id, &graph, &details);
    const auto* table = flatbuffers::GetRoot<flatbuffers::Table>(details.bytes);
    CHECK(table->GetField<std::int64_t>(4, 0) == engine);
    const auto* notes = table->GetPointer<const flatbuffers::Vector<std::int32_t>*>(8);
    CHECK(std::vector(notes->begin(), notes->end()) == std::vector{0, 2});
    ok("DestroyEngineDetails", handle, &details);
}

TEST_CASE_METHOD(Host, "a graph is chosen with no compile, then planned and run") {
    constexpr int rows = 1 << 18;
    std::string bytes = write_graph_binary(scaled_sums(rows));
    const Data graph = view(bytes);
    void* context = nullptr;
    std::size_t promised = 0;
    {
        const NoCompiling guard;
        REQUIRE(accepts(bytes));
        ok("GetWorkspaceSize", handle, &config, &graph, &promised);
        CHECK(call("CreateExecutionContext", handle, &config, &graph, &context) != success);
        check_words(message(), {"HIPFUSE_COMPILE"});
    }
    ok("CreateExecutionContext", handle, &config, &graph, &context);
    bytes.assign(bytes.size(), '?');
    std::size_t needed = 1;
    ok("GetWorkspaceSizeFromExecutionContext", handle, context, &needed);
    CHECK(needed == promised);

    std::vector<char> workspace(needed);
    std::vector<float> x(rows * 2, 1);
    std::vector<float> y(2);
    x[1] = 11;
    float k = 3;
    const std::vector<Buffer> buffers{{4, y.data()}, {2, &k}, {1, x.data()}};
    CHECK(call("ExecuteOpGraph", handle, context, workspace.data(), buffers.data(), 2U) == invalid_value);
    check_words(message(), {"\"x\""});
    ok("ExecuteOpGraph", handle, context, workspace.data(), buffers.data(), 3U);
    CHECK(y == std::vector<float>{3 * rows, 3 * rows + 30});
    ok("DestroyExecutionContext", handle, context);
}

TEST_CASE_METHOD(Host, "the plugin takes shapes at run time") {
    GraphSpec spec = scaled_sums(8);
    spec.override_shape_enabled = true;
    const std::string bytes = write_graph_binary(spec);
    const Data graph = view(bytes);
    void* context = nullptr;
    std::size_t needed = 0;
    ok("GetWorkspaceSize", handle, &config, &graph, &needed);
    ok("CreateExecutionContext", handle, &config, &graph, &context);

    std::vector<char> workspace(needed);
    std::vector<float> x{1, 2, -1, 3, 4, -1, 5, 6};
    std::vector<float> y(2);
    float k = 10;
    const std::vector<Buffer> buffers{{1, x.data()}, {2, &k}, {4, y.data()}};
    const auto run = [&](const Dims& dims, const std::int64_t* strides) {
        const std::int64_t uid = 1;
        const std::uint32_t rank = 2;
        const std::int64_t* first_dim = dims.data();
        return call("ExecuteOpGraphWithOverrides", handle, context, workspace.data(), buffers.data(), 3U, 1U,
                    &uid, &rank, &first_dim, &strides);
    };
    const Dims padded{3, 1};
    CHECK(run({3, 2}, padded.data()) == success);
    CHECK(run({9, 2}, padded.data()) == invalid_value);
    check_words(message(), {"\"x\"", "[9, 2]"});
    CHECK(run({3, 2}, nullptr) == bad_parameter);
    CHECK(y == std::vector<float>{90, 120});
    ok("DestroyExecutionContext", handle, context);
}

TEST_CASE_METHOD(Host, "the plugin bakes in a run-time scalar's value, and ignores its pointer") {
    GraphSpec spec = scaled_sums(1);
    spec.tensors[1].constant = constant_from(DataType::FLOAT, 5.0F);
    const std::string bytes = write_graph_binary(spec);
    const Data graph = view(bytes);
    void* context = nullptr;
    ok("CreateExecutionContext", handle, &config, &graph, &context);
    std::vector<float> x{1, 2};
    float ignored = 7;
    for (const std::uint32_t count : {2U, 3U}) {
        std::vector<float> y(2);
        const std::vector<Buffer> buffers{{1, x.data()}, {4, y.data()}, {2, &ignored}};
        ok("ExecuteOpGraph", handle, context, null, buffers.data(), count);
        CHECK(y == std::vector<float>{5, 10});
    }
    ok("DestroyExecutionContext", handle, context);
}

TEST_CASE_METHOD(Host, "the plugin takes the device of its stream, and never the CPU", "[.][devices]") {
    void* const runtime = dlopen(std::getenv("HIP_STAND_IN"), RTLD_NOW);
    REQUIRE(runtime != nullptr);
    stand_in::State& hip = *reinterpret_cast<stand_in::State* (*)()>(dlsym(runtime, "stand_in_state"))();
    const NoCompiling guard;
    const std::string bytes = write_graph_binary(scaled_sums(8));
    const Data graph = view(bytes);
    void* context = nullptr;
    CHECK_FALSE(accepts(bytes));
    check_words(message(), {"no AMD GPU"});
    CHECK(call("CreateExecutionContext", handle, &config, &graph, &context) != success);
    check_words(message(), {"no AMD GPU"});

    hip.cards = {{"gfx90a", 64}, {"gfx1030", 32}};
    for (const int device : {1, 0}) {
        stand_in::Stream stream{.device = device};
        ok("SetStream", handle, &stream);
        CHECK(accepts(bytes));
        // The refusal to compile names the target.
        CHECK(call("CreateExecutionContext", handle, &config, &graph, &context) != success);
        check_words(message(), {hip.cards[device].architecture});
    }
}

TEST_CASE_METHOD(Host, "other graphs are declined, with a reason and no compile") {
    const NoCompiling guard;
    std::string bytes = write_graph_binary(sample_graph());
    REQUIRE(accepts(bytes));
    auto* root = flatbuffers::GetMutableRoot<flatbuffers::Table>(bytes.data());
    auto* nodes = root->GetPointer<flatbuffers::Vector<flatbuffers::Offset<flatbuffers::Table>>*>(4 + 2 * 5);
    REQUIRE(nodes->GetMutableObject(1)->SetField<std::uint8_t>(4 + 2 * 2, 5, 0));
    CHECK_FALSE(accepts(bytes));
    check_words(message(), {"ConvolutionFwd"});

    GraphSpec graph = sample_graph();
    graph.tensors[0].type = DataType::FP4_E2M1;
    CHECK_FALSE(accepts(write_graph_binary(graph)));
    check_words(message(), {"fp4_e2m1"});
    CHECK_FALSE(accepts(write_graph_binary({})));
    CHECK_FALSE(accepts(bytes.substr(0, 100)));
}

TEST_CASE_METHOD(Host, "misuse of the plugin gives a status and a message") {
    const std::string bytes = write_graph_binary(sample_graph());
    const Data graph = view(bytes);
    const std::string foreign_bytes = config_for(42);
    const Data foreign = view(foreign_bytes);
    const Data cut{config.bytes, 6};
    void* context = nullptr;
    CHECK(call("CreateExecutionContext", handle, &foreign, &graph, &context) == invalid_value);
    check_words(message(), {"engine 42"});
    CHECK(call("CreateExecutionContext", handle, &cut, &graph, &context) == invalid_value);
    CHECK(call("CreateExecutionContext", handle, &config, null, &context) == bad_parameter);
    check_words(message(), {"graph is null"});
    CHECK(call("CreateExecutionContext", null, &config, &graph, &context) == bad_parameter);
    CHECK(call("CreateExecutionContext", handle, &config, &graph, null) == bad_parameter);
    CHECK(call("ExecuteOpGraph", handle, null, null, null, 0U) == bad_parameter);
    CHECK(call("Create", null) == bad_parameter);
    CHECK(context == nullptr);
}

}  // namespace
}  // namespace hipfuse::testing
