#pragma once

#include "codegen/schedule/schedule.hpp"

namespace hipfuse {

/// Adjacent elements that a GPU's lane reads in aligned words, wherever they start, and shifts into place.
/// They hold its vector of an operand that is out of step, and those of any windows that overlap it along the
/// row.
struct Strip {
    int carrier = -1;         // the operand whose pointer it uses; -1 for no strip
    std::int64_t lowest = 0;  // the least element that any of the windows reads, from that pointer
    std::int64_t reach = 0;   // from there to the window that starts last
    std::int64_t start = 0;   // from there, at the first point
    int length = 0;
    int place = 0;  // of the operand's vector in it
    bool operator==(const Strip&) const = default;
    bool exists() const { return carrier >= 0; }
};

Strip find_strip(const Problem& problem, const Schedule& schedule, int id);

}  // namespace hipfuse
