// These tests use slot numbers and no schema, so a wrong slot in ours cannot agree with itself.
#include <flatbuffers/flatbuffers.h>

#include <filesystem>

#include "src/formats/graph_file.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/formats/sample.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using enum ErrorCode;
using Builder = flatbuffers::FlatBufferBuilder;
using Offset = flatbuffers::Offset<void>;
using Field = std::variant<std::int8_t, std::int64_t, float, Offset>;
using Slots = std::vector<std::pair<int, Field>>;

flatbuffers::voffset_t place(int slot) { return 4 + 2 * slot; }

Field byte(int value) { return static_cast<std::int8_t>(value); }

class RawWriter {
public:
    RawWriter() { builder_.ForceDefaults(true); }

    Offset text(const char* value) { return builder_.CreateString(value).Union(); }
    Offset value(float number) { return builder_.CreateStruct(number).Union(); }
    template <class Element>
    Offset list(const std::vector<Element>& elements) {
        return builder_.CreateVector(elements).Union();
    }

    Offset table(const Slots& slots) {
        const auto start = builder_.StartTable();
        for (const auto& [slot, field] : slots) {
            std::visit([this, at = place(slot)](auto each) { add(at, each); }, field);
        }
        return {builder_.EndTable(start)};
    }

    Offset tensor(const char* name, int type, const Dims& dims, const Dims& strides, Slots more) {
        more.insert(more.end(), {{1, text(name)}, {2, byte(type)}, {3, list(strides)}, {4, list(dims)}});
        return table(more);
    }

    Offset node(const char* name, int type, int tag, const Slots& attributes) {
        return table({{0, text(name)}, {1, byte(type)}, {2, byte(tag)}, {3, table(attributes)}});
    }

    std::string finish(const Slots& root, const char* identifier = nullptr) {
        builder_.Finish(table(root), identifier);
        return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
    }

private:
    void add(flatbuffers::voffset_t at, Offset offset) { builder_.AddOffset(at, offset); }
    template <class Number>
    void add(flatbuffers::voffset_t at, Number number) {
        builder_.AddElement(at, number, Number{});
    }

    Builder builder_;
};

/// The sample as hipDNN lays it out, with uid 0 left out where it is the default, and a slot unknown to us.
std::string raw_sample(int last_tag = 18, int x_type = 2) {
    RawWriter w;
    const std::vector tensors{w.tensor("x", x_type, {4, 8}, {1, 4}, {{10, 16L}}),
                              w.tensor("limit", 1, {1}, {1}, {{0, 7L}, {6, byte(1)}, {7, w.value(2.5F)}}),
                              w.tensor("clipped", 1, {4, 8}, {8, 1}, {{0, 8L}, {5, byte(1)}}),
                              w.tensor("leaked", 3, {4, 8}, {8, 1}, {{0, 9L}, {5, byte(1)}}),
                              w.tensor("y", 4, {4, 1}, {1, 1}, {{0, -3L}})};
    const Slots leak{{0, byte(34)}, {1, 0.0F}, {2, 6.0F}, {3, 0.25F}, {4, 0L},
                     {5, 8L},       {8, 9L},   {9, 2.0F}, {10, 3.0F}, {11, 4.0F}};
    const std::vector nodes{w.node("clip", 1, 2, {{0, byte(29)}, {5, 7L}, {6, 0L}, {8, 8L}}),
                            w.node("leak", 1, 2, leak),
                            w.node("greatest", 4, last_tag, {{0, byte(4)}, {1, 9L}, {2, -3L}, {3, byte(1)}})};
    return w.finish({{0, w.text("leaky_row_max")},
                     {1, byte(1)},
                     {2, byte(1)},
                     {3, byte(2)},
                     {4, w.list(tensors)},
                     {5, w.list(nodes)},
                     {6, 0L}});
}

TEST_CASE("a buffer in hipDNN's slots is read, at any alignment and inside one that has a plan") {
    const std::string bytes = raw_sample();
    CHECK(read_graph_binary(bytes) == sample_graph());
    CHECK(read_graph_binary(std::string_view("?" + bytes).substr(1)) == sample_graph());
    RawWriter outer;
    const Slots blobs{{0, outer.list(std::vector<std::uint8_t>(bytes.begin(), bytes.end()))},
                      {1, outer.list(std::vector<std::uint8_t>(9))}};
    CHECK(read_graph_binary(outer.finish(blobs, "HDGP")) == sample_graph());
}

TEST_CASE("a file's form is told from its bytes") {
    CHECK(read_graph_file(std::filesystem::path(sample_path).replace_extension(".bin")) == sample_graph());
}

TEST_CASE("a binary graph's other nodes and types are refused by name") {
    check_refused([] { read_graph_binary(raw_sample(9)); }, GRAPH_NOT_SUPPORTED, {"Matmul", "\"greatest\""});
    check_refused([] { read_graph_binary(raw_sample(90)); }, GRAPH_NOT_SUPPORTED, {"90", "\"greatest\""});
    check_refused([] { read_graph_binary(raw_sample(18, 12)); }, GRAPH_NOT_SUPPORTED, {"fp6_e2m3", "\"x\""});
    check_refused([] { read_graph_binary(raw_sample(18, 14)); }, GRAPH_NOT_SUPPORTED, {"int4", "\"x\""});
    check_refused([] { read_graph_binary(raw_sample(18, 70)); }, INVALID_VALUE, {"70", "\"x\""});
}

TEST_CASE("hipDNN's later fields are written to their slots") {
    using flatbuffers::Table;
    GraphSpec graph = sample_graph();
    graph.override_shape_enabled = graph.tensors[1].is_runtime_scalar = true;
    const std::string bytes = write_graph_binary(graph);
    const auto* root = flatbuffers::GetRoot<Table>(bytes.data());
    CHECK(root->GetField<std::uint8_t>(place(7), 0) == 1);
    const auto* version = root->GetStruct<const std::uint32_t*>(place(8));
    CHECK(std::vector(version, version + 3) == std::vector{1U, 2U, 0U});
    const auto* tensors = root->GetPointer<const flatbuffers::Vector<flatbuffers::Offset<Table>>*>(place(4));
    CHECK(tensors->Get(1)->GetField<std::uint8_t>(place(8), 0) == 1);
}

TEST_CASE("batch invariance has a key and a slot that hipDNN does not use") {
    RawWriter writer;
    CHECK(read_graph_binary(writer.finish({{200, byte(1)}})).is_batch_invariant);
    CHECK(read_graph_json(R"({"is_batch_invariant": true, "tensors": [], "nodes": []})").is_batch_invariant);
    const std::string bytes = write_graph_binary(sample_graph());
    CHECK_FALSE(flatbuffers::GetRoot<flatbuffers::Table>(bytes.data())->CheckField(place(200)));
}

TEST_CASE("a damaged buffer is refused, or is a valid graph") {
    const std::string bytes = write_graph_binary(sample_graph());
    for (std::size_t size = 0; size + 8 < bytes.size(); ++size) {  // the last bytes are padding
        check_refused([&] { read_graph_binary(bytes.substr(0, size)); }, INVALID_VALUE, {"damaged"});
    }
    std::size_t refusals = 0;
    for (std::size_t bit = 0; bit < bytes.size() * 8; bit += 3) {
        std::string damaged = bytes;
        damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
        try {
            const GraphSpec graph = read_graph_binary(damaged);
            CHECK(read_graph_binary(write_graph_binary(graph)) == graph);
        } catch (const Failure&) {
            ++refusals;
        }
    }
    CHECK(refusals > bytes.size());
}

void check_round_trips(const GraphSpec& graph) {
    REQUIRE(read_graph_json(write_graph_json(graph)) == graph);
    REQUIRE(read_graph_binary(write_graph_binary(graph)) == graph);
}

TEST_CASE("random graphs and the workloads survive both forms unchanged") {
    for (std::uint64_t seed = 0; seed < 500; ++seed) {
        CAPTURE(seed);
        GraphSpec graph = resolve_graph(reference::random_graph(seed, {.reductions = true}));
        graph.override_shape_enabled = seed % 2 == 0;
        graph = resolve_graph(graph);
        graph.is_batch_invariant = seed % 3 == 0;
        check_round_trips(graph);
    }
    int workloads = 0;
    for (const auto& file : std::filesystem::directory_iterator("bench/workloads")) {
        check_round_trips(read_graph_file(file));
        ++workloads;
    }
    CHECK(workloads >= 30);
}

}  // namespace
}  // namespace hipfuse::testing
