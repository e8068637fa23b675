#include "src/inspect/integer_rules.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "src/inspect/machine_code.hpp"

namespace hipfuse::inspect {
namespace {

using Form = IntegerRule::Form;
using S = const Sources&;
using std::uint64_t;

bool is_less(S s, uint64_t a, uint64_t b) {
    return s.is_signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
}
uint64_t least(S s, uint64_t a, uint64_t b) { return is_less(s, a, b) ? a : b; }
uint64_t most(S s, uint64_t a, uint64_t b) { return is_less(s, a, b) ? b : a; }
uint64_t left(S s, uint64_t value, uint64_t by) { return value << by % s.bits; }
uint64_t right(S s, uint64_t value, uint64_t by) {
    return s.is_signed ? static_cast<std::int64_t>(value) >> by % s.bits : value >> by % s.bits;
}
uint64_t field(S s, uint64_t offset, uint64_t width) {
    return width == 0 ? 0 : extended(right(s, s.a, offset), static_cast<int>(width), s.is_signed);
}
uint64_t by_table(S s) {
    uint64_t result = 0;
    for (int row = 0; row < 8; ++row) {
        if ((s.table >> row & 1) != 0)
            result |=
                ((row & 4) != 0 ? s.a : ~s.a) & ((row & 2) != 0 ? s.b : ~s.b) & ((row & 1) != 0 ? s.c : ~s.c);
    }
    return result;
}

struct Row {
    std::string_view stems;  // each between spaces
    Form form;
    uint64_t (*apply)(S);
    bool takes_truth = false;
};

constexpr std::array rows = {
    Row{" mov movk sext readfirstlane ", Form::plain, [](S s) { return s.a; }},
    Row{" add addk ", Form::carrying, [](S s) { return s.a + s.b; }},
    Row{" addc add_ci ", Form::carrying, [](S s) { return s.a + s.b + s.c; }, true},
    Row{" sub ", Form::carrying, [](S s) { return s.a - s.b; }},
    Row{" subb sub_ci ", Form::carrying, [](S s) { return s.a - s.b - s.c; }, true},
    Row{" subrev ", Form::carrying, [](S s) { return s.b - s.a; }},
    Row{" subbrev subrev_ci ", Form::carrying, [](S s) { return s.b - s.a - s.c; }, true},
    Row{" add3 ", Form::plain, [](S s) { return s.a + s.b + s.c; }},
    Row{" mul mulk mul_lo ", Form::plain, [](S s) { return s.a * s.b; }},
    Row{" mul_hi ", Form::plain, [](S s) { return s.a * s.b >> 32; }},
    Row{" mad mad_legacy ", Form::plain, [](S s) { return s.a * s.b + s.c; }},
    Row{" min ", Form::plain, [](S s) { return least(s, s.a, s.b); }},
    Row{" max ", Form::plain, [](S s) { return most(s, s.a, s.b); }},
    Row{" min3 ", Form::plain, [](S s) { return least(s, least(s, s.a, s.b), s.c); }},
    Row{" max3 ", Form::plain, [](S s) { return most(s, most(s, s.a, s.b), s.c); }},
    Row{" med3 ", Form::plain,
        [](S s) { return most(s, least(s, s.a, s.b), least(s, most(s, s.a, s.b), s.c)); }},
    Row{" not ", Form::tested, [](S s) { return ~s.a; }},
    Row{" and ", Form::tested, [](S s) { return s.a & s.b; }},
    Row{" or ", Form::tested, [](S s) { return s.a | s.b; }},
    Row{" xor ", Form::tested, [](S s) { return s.a ^ s.b; }},
    Row{" nand ", Form::tested, [](S s) { return ~(s.a & s.b); }},
    Row{" nor ", Form::tested, [](S s) { return ~(s.a | s.b); }},
    Row{" xnor ", Form::tested, [](S s) { return ~(s.a ^ s.b); }},
    Row{" andn2 and_not1 ", Form::tested, [](S s) { return s.a & ~s.b; }},
    Row{" orn2 or_not1 ", Form::tested, [](S s) { return s.a | ~s.b; }},
    Row{" or3 ", Form::plain, [](S s) { return s.a | s.b | s.c; }},
    Row{" and_or ", Form::plain, [](S s) { return (s.a & s.b) | s.c; }},
    Row{" xad ", Form::plain, [](S s) { return (s.a ^ s.b) + s.c; }},
    Row{" bfi ", Form::plain, [](S s) { return (s.a & s.b) | (~s.a & s.c); }},
    Row{" bitop2 bitop3 ", Form::plain, by_table},
    Row{" lshl ", Form::tested, [](S s) { return left(s, s.a, s.b); }},
    Row{" lshr ashr ", Form::tested, [](S s) { return right(s, s.a, s.b); }},
    Row{" lshlrev ", Form::plain, [](S s) { return left(s, s.b, s.a); }},
    Row{" lshrrev ashrrev ", Form::plain, [](S s) { return right(s, s.b, s.a); }},
    Row{" lshl_add ", Form::plain, [](S s) { return left(s, s.a, s.b) + s.c; }},
    Row{" lshl_or ", Form::plain, [](S s) { return left(s, s.a, s.b) | s.c; }},
    Row{" add_lshl ", Form::plain, [](S s) { return left(s, s.a + s.b, s.c); }},
    Row{" lshl1_add ", Form::carrying, [](S s) { return 2 * s.a + s.b; }},
    Row{" lshl2_add ", Form::carrying, [](S s) { return 4 * s.a + s.b; }},
    Row{" lshl3_add ", Form::carrying, [](S s) { return 8 * s.a + s.b; }},
    Row{" lshl4_add ", Form::carrying, [](S s) { return 16 * s.a + s.b; }},
    Row{" alignbit ", Form::plain, [](S s) { return (s.a << 32 | s.b) >> s.c % 32; }},
    Row{" s_bfe ", Form::tested, [](S s) { return field(s, s.b, s.b >> 16 & 127); }},
    Row{" bfe ", Form::plain, [](S s) { return field(s, s.b, s.c % 32); }},
    Row{" brev bfrev ", Form::plain,
        [](S s) {
            uint64_t result = 0;
            for (int bit = 0; bit < s.bits; ++bit) result = result << 1 | (s.a >> bit & 1);
            return result;
        }},
    Row{" cselect ", Form::choice, [](S s) { return s.c != 0 ? s.a : s.b; }, true},
    Row{" cndmask ", Form::choice, [](S s) { return s.c != 0 ? s.b : s.a; }, true},
    Row{" cmp_eq ", Form::comparison, [](S s) -> uint64_t { return s.a == s.b; }},
    Row{" cmp_ne cmp_lg ", Form::comparison, [](S s) -> uint64_t { return s.a != s.b; }},
    Row{" cmp_lt ", Form::comparison, [](S s) -> uint64_t { return is_less(s, s.a, s.b); }},
    Row{" cmp_gt ", Form::comparison, [](S s) -> uint64_t { return is_less(s, s.b, s.a); }},
    Row{" cmp_le ", Form::comparison, [](S s) -> uint64_t { return !is_less(s, s.b, s.a); }},
    Row{" cmp_ge ", Form::comparison, [](S s) -> uint64_t { return !is_less(s, s.a, s.b); }},
    Row{" bitcmp0 ", Form::comparison, [](S s) { return ~right(s, s.a, s.b) & 1; }},
    Row{" bitcmp1 ", Form::comparison, [](S s) { return right(s, s.a, s.b) & 1; }},
};

}  // namespace

std::uint64_t extended(std::uint64_t value, int bits, bool is_signed) {
    const int spare = std::max(64 - bits, 0);
    return is_signed ? static_cast<std::int64_t>(value << spare) >> spare : value << spare >> spare;
}

IntegerRule find_integer_rule(const Operation& operation) {
    IntegerRule rule;
    std::string stem;
    // The last of the types in a name like v_mad_u64_u32 is that of the sources.
    for (std::string_view rest = std::string_view(operation.mnemonic).substr(2); !rest.empty();) {
        std::string_view word = rest.substr(0, rest.find('_'));
        rest.remove_prefix(std::min(word.size() + 1, rest.size()));
        if (word == "cmpx" || word == "cmpk") word = "cmp";
        if (word.size() == 3 && std::isdigit(word[1]) != 0) {
            rule.bits = std::stoi(std::string(word.substr(1)));
            rule.is_signed = word[0] == 'i';
        } else if (word != "co" && word != "nc" && word != "saveexec") {
            stem += (stem.empty() ? "" : "_") + std::string(word);
        }
    }
    rule.is_floating = mentions_any(operation.mnemonic, {"f16", "f32", "f64"});
    if (stem.starts_with("cmp")) rule.form = Form::comparison;
    if (rule.is_floating ||
        mentions_any(operation.modifiers, {"row_", "quad_perm", "op_sel", "dst_sel:W", "dst_sel:B"}))
        return rule;

    const std::string own = " " + operation.mnemonic.substr(0, 2) + stem + " ";
    const std::string shared = " " + stem + " ";
    for (const Row& row : rows) {
        if (!mentions_any(row.stems, {own, shared})) continue;
        rule.form = row.form;
        rule.apply = row.apply;
        rule.takes_truth = row.takes_truth;
        break;
    }
    if (mentions_any(operation.modifiers, {"clamp"})) {
        const bool saturates_at_zero = stem == "sub" && !rule.is_signed;
        rule.apply = saturates_at_zero ? +[](S s) { return s.a - std::min(s.a, s.b); } : nullptr;
    }
    return rule;
}

}  // namespace hipfuse::inspect
