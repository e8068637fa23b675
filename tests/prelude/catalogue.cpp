#include "tests/prelude/catalogue.hpp"

#include <fmt/core.h>

namespace hipfuse::testing {
namespace {

struct CodeRegister {
    Register held_in;
    const char* name;
    const char* unsigned_name;
};

CodeRegister code_register(const TypeInfo& type) {
    return type.bytes == 8 ? CodeRegister{Register::i64, "I64", "U64"}
                           : CodeRegister{Register::i32, "I32", "U32"};
}

Formula formula(const ModeInfo& mode, Register held_in, int parameters) {
    std::string text = fmt::format("op::{}(x0", mode.name);
    for (int n = 1; n < mode.arity + parameters; ++n) text += fmt::format(", x{}", n);
    const Register result = mode.is_predicate ? Register::i32 : held_in;
    return {&mode, parameters != 0, {text + ")", held_in, result, std::string(mode.header)}};
}

}  // namespace

std::vector<Formula> formulas() {
    std::vector<Formula> list;
    for (const ModeInfo& mode : pointwise_modes()) {
        for (const Register held_in : all_registers) {
            if (mode.header.empty() || !allows_compute_type(mode.domain, widest_type(held_in))) continue;
            list.push_back(formula(mode, held_in, 0));
            if (mode.parameters != ParameterSet::none && is_floating(widest_type(held_in)))
                list.push_back(formula(mode, held_in, mode.parameters == ParameterSet::relu ? 3 : 1));
        }
    }
    return list;
}

Expression decoding(const TypeInfo& type) {
    const CodeRegister code = code_register(type);
    return {fmt::format("{}::decode(bit_cast<{}>(x0))", type.codec, code.unsigned_name), code.held_in,
            type.held_in, std::string(type.header)};
}

Expression encoding(const TypeInfo& type) {
    const CodeRegister code = code_register(type);
    return {fmt::format("bit_cast<{}>({}::encode(x0))", code.name, type.codec), type.held_in, code.held_in,
            std::string(type.header)};
}

Expression conversion(const TypeInfo& type, Register from) {
    return {fmt::format("{}::from(x0)", type.codec), from, type.held_in, std::string(type.header)};
}

Expression pair_encoding(const TypeInfo& type) {
    return {fmt::format("{}::encode_pair(x0, x1)", type.codec), Register::f32, Register::i32,
            std::string(type.header)};
}

Expression half_word_decoding(const TypeInfo& type, bool is_high) {
    return {fmt::format("{}::decode_{}(bit_cast<U32>(x0))", type.codec, is_high ? "high" : "low"),
            Register::i32, type.held_in, std::string(type.header)};
}

Expression shared_division(int which) {
    return {fmt::format(
                "[&] {{ F32 all[] = {{x0, x1}}; divide_all(all, prepare_divisor(x2)); return all[{}]; }}()",
                which),
            Register::f32, Register::f32, "shared_divisor.hpp"};
}

Expression selection(Register held_in) {
    return {"hf::select(math::truth(x0 != 0), x1, x2)", held_in, held_in, "types.hpp"};
}

}  // namespace hipfuse::testing
