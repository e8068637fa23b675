#include <nlohmann/json.hpp>

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"
#include "src/model/resolve.hpp"
#include "tests/formats/sample.hpp"
#include "tests/model/support.hpp"

namespace hipfuse::testing {
namespace {

using enum ErrorCode;

std::string sample(const std::string& extension) { return read_sample("differences_v2." + extension); }

void check_edit_refused(std::string_view from, std::string_view to, Words words) {
    check_refused([&] { read_graph_json(replaced(sample("json"), from, to)); }, INVALID_VALUE, words);
}

void check_survives(const GraphSpec& graph) {
    for (const Encoding encoding : {Encoding::json, Encoding::message_pack})
        CHECK((parse_version2(write_version2(graph, encoding), encoding) == graph));
}

/// Gives an attribute the value of this number, which is seldom its default.
template <class Value>
void vary(Value& value, int number) {
    if constexpr (std::is_enum_v<Value>) {
        const auto rows = rows_of(value);
        value = rows[number % rows.size()].mode;
    } else if constexpr (std::is_same_v<Value, bool>) {
        value = number % 2 == 0;
    } else if constexpr (std::is_same_v<Value, Dims>) {
        value = Dims(number % 3, INT64_MIN + number);
    } else if constexpr (std::is_same_v<Value, Extent>) {
        value = floor_quotient(Extent::symbol(0) * (number % 3), 7) - number;
    } else if constexpr (std::is_arithmetic_v<Value>) {
        value = static_cast<Value>(-1.1 * number);
    } else if (number % 4 != 0) {
        vary(value.emplace(), number);
    }
}

template <class... Ops>
std::vector<NodeOp> one_of_each(const std::variant<Ops...>& /*any*/) {
    return {Ops()...};
}

TEST_CASE("The samples of version 2 mean what they say") {
    const GraphSpec graph = parse_graph_json(sample("json"));
    const Extent steps = Extent::symbol(0) - 1;
    CHECK((graph.symbols == std::vector<Symbol>{{9, 2, 4096}}));
    CHECK((graph.guards == std::vector<Guard>{{steps - 2, Guard::Is::not_zero}}));
    CHECK((graph.tensors[1].extents == Extents{steps, 4}));
    CHECK((graph.tensors[6].size == steps));
    CHECK((graph.tensors[8].constant == Constant{DataType::FLOAT, 0x3f000000}));
    CHECK(graph.tensors[8].is_literal);
    CHECK((graph.nodes[0].op == NodeOp(SliceOp{0, 1, 1})));
    CHECK((graph.nodes[3].op == NodeOp(PointwiseOp{.mode = PointwiseMode::RELU_FWD, .relu_upper_clip = 6})));
    CHECK((graph.nodes[4].op == NodeOp(ReductionOp{ReductionMode::ADD, true})));
    CHECK(graph.nodes[2].inputs == std::vector{1, 2});

    const GraphSpec resolved = resolve_graph(graph);
    CHECK((resolved.tensors[3].extents == Extents{steps, 4}));
    CHECK(resolved.tensors[9].dims == Dims{1, 4});
    CHECK((read_graph_file("tests/formats/samples/differences_v2.bin") == resolved));
    CHECK((read_graph_json(write_graph_json(resolved)) == resolved));
    CHECK((read_graph_binary(write_graph_binary(resolved)) == resolved));
}

TEST_CASE("The binary form of version 2 is a header, then the JSON form as MessagePack") {
    const GraphSpec graph = read_graph_json(sample("json"));
    const std::string bytes = write_graph_binary(graph);
    CHECK(bytes.substr(4, 4) == "HF02");
    CHECK(nlohmann::json::from_msgpack(bytes.substr(8)) == nlohmann::json::parse(write_graph_json(graph)));
}

TEST_CASE("Version 2 holds every op, attribute, mode and type") {
    GraphSpec graph = sample_graph();
    graph.symbols = {{.hint = 3}};
    graph.integers = {Extent::symbol(0), -4};
    for (NodeOp op : one_of_each(NodeOp())) {
        for (int number = 0; number < std::ssize(pointwise_modes()); ++number) {
            std::visit(
                [&]<class Op>(Op& each) {
                    Op::attributes(each, [&](auto, auto& value) { vary(value, number); });
                },
                op);
            graph.nodes.push_back({.op = op, .inputs = {0, 1}, .output = 2});
        }
    }
    for (const TypeInfo& type : data_types()) {
        if (type.bytes == 0) continue;
        const std::uint64_t sign = std::uint64_t{1} << (8 * type.bytes - 1);
        for (const std::uint64_t bits : {std::uint64_t{1}, type.type == DataType::BOOLEAN ? 0 : sign}) {
            graph.tensors.push_back({.uid = 100 + std::ssize(graph.tensors),
                                     .type = type.type,
                                     .constant = Constant{type.type, bits}});
        }
    }
    graph.tensors.push_back(
        {.uid = INT64_MIN, .name = "\"\n", .constant = constant_from(DataType::DOUBLE, -HUGE_VAL)});
    graph.tensors.back().is_runtime_scalar = true;
    check_survives(graph);
}

TEST_CASE("A graph is written in the lowest version that holds it") {
    GraphSpec graph = sample_graph();
    graph.tensors[1].is_literal = true;
    graph.override_shape_enabled = true;
    graph = resolve_graph(graph);
    REQUIRE_FALSE(graph.symbols.empty());
    CHECK(lowest_format_version(graph) == 0);
    CHECK(write_graph_json(graph).find("hipfuse") == std::string::npos);

    graph.symbols[0].least = 2;
    CHECK(write_graph_json(graph).starts_with(R"({"hipfuse_format_version": 2,)"));
    CHECK((read_graph_binary(write_graph_binary(graph)) == graph));

    // What version 1 had, by count. Any later row needs version 2.
    std::array<int, 3> modes{};
    for (const ModeInfo& mode : pointwise_modes())
        ++modes.at(lowest_format_version({.nodes = {{.op = PointwiseOp{mode.mode}}}}));
    CHECK((modes[0] == 50 && modes[1] == 11));
    CHECK(std::ranges::count_if(reduction_modes(), [](const ReductionInfo& mode) {
              return lowest_format_version({.nodes = {{.op = ReductionOp{mode.mode}}}}) < 2;
          }) == 9);
    CHECK(std::ranges::count_if(data_types(), [](const TypeInfo& type) {
              return lowest_format_version({.tensors = {{.type = type.type}}}) < 2;
          }) == 18);
}

TEST_CASE("Version 2 refuses what it does not know, by name") {
    check_edit_refused(R"("op": "reduction")", R"("op": "sort")", {"nodes[4]", "unknown op", "sort"});
    check_edit_refused(R"("mode": "sub")", R"("mode": "subtract")", {"nodes[2]", "subtract"});
    check_edit_refused(R"("step": 1)", R"("step": 1, "wraps": true)", {"later", "unknown key", "wraps"});
    check_edit_refused(R"("literal")", R"("literel")", {"unknown key", "literel"});
    check_edit_refused(R"("guards")", R"("gaurds")", {"unknown key", "gaurds"});
    check_edit_refused(R"("least")", R"("min")", {"symbols[0]", "min"});
    check_edit_refused(R"("axis": 0, )", "", {"later", R"(no "axis")"});
    check_edit_refused(R"("inputs": [1], )", "", {"later", R"(no "inputs")"});
    check_edit_refused("[8, 9]", "[8, 99]", {"uid 99"});
    check_edit_refused(R"("s0", 4)", R"("s1", 4)", {"s1", "1 symbols"});
    check_edit_refused(R"("s0", 4)", R"("s0 /", 4)", {R"("x")", "extent"});
    check_edit_refused(R"("s0", 4)", R"("s0 + 1", 4)", {R"("x")", "[10, 4]"});
    check_edit_refused(R"("s0", 4)", R"("s0")", {R"("x")", "[9, 4]"});
    check_edit_refused("!= 0", "< 0", {"guard", "s0 - 3 < 0"});
    check_edit_refused("!= 0", "== 0", {"guard", "fails"});
    check_edit_refused(R"("hint": 9)", R"("hint": 1)", {"hint", "bounds"});
    check_edit_refused(R"("float", "value": 0.5)", R"("fp8_e4m3", "value": 0.5)", {"value_bits"});
    check_edit_refused(R"("float", "value": 0.5)", R"("int8", "value_bits": 256)", {"value_bits", "int8"});
    check_edit_refused(R"("value_type": "float", "value": 0.5, )", "", {"literal", "value_type"});
}

TEST_CASE("A damaged binary of version 2 is refused or read, and never more") {
    const std::string bytes = sample("bin");
    for (std::size_t size = 8; size < bytes.size(); size += 7)
        check_refused([&] { read_graph_binary(bytes.substr(0, size)); }, INVALID_VALUE, {"cut short"});
    check_refused([&] { read_graph_binary(bytes + '\0'); }, INVALID_VALUE, {"damaged"});
    const std::string opening = bytes.substr(0, 8) + "\x81\xa1k";
    check_refused([&] { read_graph_binary(opening + std::string(1 << 20, '\x91')); }, GRAPH_NOT_SUPPORTED,
                  {"nested"});
    check_refused([&] { read_graph_binary(opening + "\xdb\xff\xff\xff\xff"); }, INVALID_VALUE, {"cut short"});
    check_refused([&] { read_graph_binary(opening + "\xdd\xff\xff\xff\xff" + std::string(1 << 19, '\1')); },
                  INVALID_VALUE, {"more than 400000"});
}

TEST_CASE("Earlier versions still ignore the keys of version 2") {
    const std::string text = read_sample("leaky_row_max.json");
    CHECK((read_graph_json(replaced(replaced(text, R"("uid")", R"("size": [], "extents": "s9", "uid")"),
                                    R"("nodes")", R"("symbols": [1], "guards": 0, "nodes")")) ==
           sample_graph()));
}

}  // namespace
}  // namespace hipfuse::testing
