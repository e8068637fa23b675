#pragma once

#include "codegen/emit/exchanges.hpp"

// Groups that share a scan's row. Write a group's place in the row in the chain's radix: it reads as many
// entries at each level as that digit says, and those of level k cover radix^k groups each. The last group of
// such a block posts its entry. So the order of a sum is fixed, and no wait passes through more groups than
// there are levels.
namespace hipfuse::emit {

/// The pointer of the board where groups take their tickets.
std::string first_board(const Kernel& kernel);

/// Prints `ticket`, which takes the place of the number that the machine gave the group.
void print_ticket(const Kernel& kernel, const Variant& variant, Writer& writer);

/// Posts the group's totals of a scan, and gives those of all the groups before it in the row.
std::vector<std::string> look_back(const Context& context, Exchanges& exchanges, const Kernel::Step& scan,
                                   const std::string& identity, const std::vector<std::string>& totals);

}  // namespace hipfuse::emit
