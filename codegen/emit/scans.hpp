#pragma once

#include "codegen/emit/reductions.hpp"

namespace hipfuse::emit {

/// Prints one scan along the row, tile by tile.
class Scan {
public:
    /// Declares what carries the scan from one tile to the next.
    Scan(const Context& context, Values& values, Exchanges& exchanges, int step);

    /// Posts the totals of a chained group, one for each of the lane's rows, and starts where those before it
    /// end.
    void follow(const std::vector<std::string>& totals);

    /// Defines the step's values in the present tile.
    void print_tile();

private:
    /// Elements of one row that are next to one another in a lane.
    struct Stretch {
        std::vector<Element> elements;
        std::vector<std::string> scanned;  // within the stretch
    };

    std::string term(const Element& element);
    Stretch scan_stretch(Element first);
    /// An empty name stands for the identity.
    std::string combine(const std::string& first, const std::string& second) const;

    const Context& context_;
    Values& values_;
    Exchanges& exchanges_;
    int step_;
    const Kernel::Step& own_;
    RunMask row_;  // one run, or none if the row is a single element
    int run_;
    bool is_looped_;
    std::string identity_;
    Accumulators carried_;
    std::vector<std::string> earlier_;
};

}  // namespace hipfuse::emit
