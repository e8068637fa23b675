#include "src/inspect/budget.hpp"

#include <algorithm>
#include <array>

namespace hipfuse::inspect {
namespace {

struct Card {
    std::string_view target;
    double gigahertz;
    double gigabytes_per_second;  // an estimate of what a copy reaches
    double transcendental_slots = 4;
};

constexpr std::array cards = {
    Card{"gfx90a", 1.7, 1200},     // one die of an MI250X
    Card{"gfx942", 2.1, 4170},     // MI300X
    Card{"gfx950", 2.4, 6000, 2},  // MI355X
    Card{"gfx1100", 2.5, 860},     // RX 7900 XTX
    Card{"gfx1201", 2.97, 580},    // RX 9070 XT
};

Card card_of(const Target& target) {
    const auto card = std::ranges::find(cards, target.name.substr(0, target.name.find(':')), &Card::target);
    return card == cards.end() ? Card{} : *card;
}

}  // namespace

double slots_of(const IssuedInstructions& instructions, const Target& target) {
    const double double_slots = target.wave_size == 64 ? 1 : 32;
    return instructions.ordinary + card_of(target).transcendental_slots * instructions.transcendental +
           double_slots * instructions.double_precision;
}

std::optional<double> slots_per_byte(const Target& target) {
    const Card card = card_of(target);
    if (card.target.empty()) return {};
    // A compute unit issues 64 lanes a clock, and in waves of 32 the target's unit is a pair of them.
    const int lanes = target.compute_units * (target.wave_size == 64 ? 64 : 128);
    return lanes * card.gigahertz / card.gigabytes_per_second;
}

}  // namespace hipfuse::inspect
