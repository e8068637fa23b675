#include "codegen/emit/joint.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/emit/body.hpp"
#include "codegen/emit/signature.hpp"

namespace hipfuse {
namespace {

using Field = Joint::Field;
using Kind = Field::Kind;

std::vector<Field> row_of(const Joint::Body& body, int id) {
    if (body.parts.size() == 1) return {};
    std::vector<Field> row;
    int bytes = 0;
    for (int parameter = 0; parameter < std::ssize(body.parameters); ++parameter) {
        if (!body.is_in_row[parameter]) continue;
        row.push_back({Kind::parameter, body.parameters[parameter].bytes, id, -1, parameter});
        bytes += row.back().bytes;
    }
    row.push_back({Kind::start, 4, id});
    if (bytes % 8 == 0) row.push_back({Kind::padding, 4, id});
    return row;
}

/// The fields that are in no table, largest first so that none needs padding.
std::vector<Field> loose_fields(const Joint& joint) {
    std::vector<Field> fields;
    for (int id = 0; id < std::ssize(joint.bodies); ++id) {
        const Joint::Body& body = joint.bodies[id];
        if (id + 1 < std::ssize(joint.bodies)) fields.push_back({Kind::weave, 8, id});
        for (int parameter = 0; parameter < std::ssize(body.parameters); ++parameter) {
            if (!body.is_in_row[parameter])
                fields.push_back({Kind::parameter, body.parameters[parameter].bytes, id, -1, parameter});
        }
    }
    fields.push_back({Kind::first_group});
    std::ranges::stable_sort(fields, std::greater{}, &Field::bytes);
    return fields;
}

emit::Declaration declare(const Joint& joint, const Field& field) {
    const Joint::Body& body = joint.bodies[field.body];
    switch (field.kind) {
        case Kind::start: return {"hf::u32", "start"};
        case Kind::padding: return {"hf::u32", "padding"};
        case Kind::weave: return {"hf::u64", fmt::format("weave{}", field.body)};
        case Kind::first_group: return {"hf::u32", "first_group"};
        case Kind::parameter: break;
    }
    emit::Declaration own = emit::declare(*body.kernel, body.parameters[field.parameter]);
    if (!body.is_in_row[field.parameter]) own.name += fmt::format("_{}", field.body);
    return own;
}

/// The body as a function, and the types of its table.
std::string define_body(const Joint& joint, int id, emit::Writer& entry) {
    const Joint::Body& body = joint.bodies[id];
    emit::Writer writer;
    if (body.variant->lanes < joint.lanes)
        writer.line("if (hf::lane_id() >= {}) return;", body.variant->lanes);
    emit::print_body(*body.kernel, *body.variant, writer, true);
    for (const std::string& header : writer.headers()) entry.require(header);

    std::string text = fmt::format("\nHF_FN void body{}(\n    hf::u32 own_group,\n    hf::u8* shared", id);
    for (const Parameter& parameter : body.parameters) {
        const auto [type, name] = emit::declare(*body.kernel, parameter);
        text += fmt::format(",\n    {} {}", type, name);
    }
    text += fmt::format(") {{\n{}}}\n", writer.text());
    if (body.parts.size() == 1) return text;

    text += fmt::format("\nstruct Table{} {{\n    struct {{\n", id);
    for (const Field& field : row_of(body, id)) {
        const auto [type, name] = declare(joint, field);
        text += fmt::format("        {} {};\n", type, name);
    }
    return text + fmt::format("    }} rows[{}];\n}};\n", body.parts.size());
}

void call_body(const Joint& joint, int id, emit::Writer& writer) {
    const Joint::Body& body = joint.bodies[id];
    std::vector<std::string> arguments{body.parts.size() > 1 ? "group - row.start" : "group", "shared"};
    for (int parameter = 0; parameter < std::ssize(body.parameters); ++parameter) {
        arguments.push_back((body.is_in_row[parameter] ? "row." : "") +
                            declare(joint, {Kind::parameter, 0, id, -1, parameter}).name);
    }
    if (body.parts.size() > 1)
        writer.line("const auto& row = table{0}.rows[hf::find_row(table{0}.rows, group)];", id);
    writer.line("return body{}({});", id, fmt::join(arguments, ", "));
}

}  // namespace

std::vector<Field> Joint::fields() const {
    std::vector<Field> all;
    for (int id = 0; id < std::ssize(bodies); ++id) {
        const std::vector<Field> row = row_of(bodies[id], id);
        for (const int part : bodies[id].parts) {
            for (const Field& field : row) all.emplace_back(field).part = part;
        }
    }
    std::ranges::copy(loose_fields(*this), std::back_inserter(all));
    return all;
}

int Joint::argument_bytes() const {
    int bytes = 0;
    for (const Field& field : loose_fields(*this)) bytes += field.bytes;
    for (const Body& body : bodies) {
        for (const Field& field : row_of(body, 0)) bytes += field.bytes * static_cast<int>(body.parts.size());
    }
    return bytes;
}

KernelSource emit_joint(const Joint& joint) {
    emit::Signature signature("joint");
    int table = -1;
    for (const Field& field : joint.fields()) {
        if (field.part < 0) {
            signature.add(declare(joint, field));
        } else if (std::exchange(table, field.body) != field.body) {
            signature.add({fmt::format("Table{}", table), fmt::format("table{}", table)});
        }
        const std::vector<Parameter>& parameters = joint.bodies[field.body].parameters;
        signature.add_slot(field.bytes, field.kind == Kind::parameter &&
                                            parameters[field.parameter].kind == Parameter::Kind::operand);
    }

    emit::Writer writer;
    writer.require("joint.hpp");
    int shared_bytes = 0;
    for (const Joint::Body& body : joint.bodies)
        shared_bytes = std::max(shared_bytes, body.variant->shared_bytes());
    shared_bytes > 0 ? writer.line("HF_SHARED(shared, {});", shared_bytes)
                     : writer.line("hf::u8* const shared = nullptr;");
    writer.line("hf::u32 group = HF_GROUP + first_group;");
    std::string bodies;
    for (int id = 0; id < std::ssize(joint.bodies); ++id) {
        bodies += define_body(joint, id, writer);
        const bool is_last = id + 1 == std::ssize(joint.bodies);
        if (!is_last) writer.open(fmt::format("if (hf::is_woven_in(group, weave{}))", id));
        call_body(joint, id, writer);
        if (!is_last) writer.close();
    }
    return std::move(signature).finish(*joint.bodies[0].variant, joint.lanes, bodies, writer);
}

}  // namespace hipfuse
