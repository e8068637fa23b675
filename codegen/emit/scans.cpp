#include "codegen/emit/scans.hpp"

#include <bit>

#include "codegen/emit/chain.hpp"

namespace hipfuse::emit {

Scan::Scan(const Context& context, Values& values, Exchanges& exchanges, int step)
    : context_(context),
      values_(values),
      exchanges_(exchanges),
      step_(step),
      own_(context.kernel.body[step]),
      row_(values.reduced_runs(step)),
      run_(std::countr_zero(row_)),
      is_looped_((row_ & context.tile.looped_runs()) != 0),
      identity_(values.at(own_.operands[1], context.tile.elements(0)[0])),
      carried_(context, values, {step}, is_looped_) {}

void Scan::follow(const std::vector<std::string>& totals) {
    earlier_ = look_back(context_, exchanges_, own_, identity_, totals);
}

std::string Scan::combine(const std::string& first, const std::string& second) const {
    if (first.empty() || second.empty()) return first + second;
    return combine_tree(context_.writer, own_, {first, second});
}

/// What lies past the row's end reaches no result inside it, so only a peel's elements need the identity.
std::string Scan::term(const Element& element) {
    std::string value = values_.at(own_.operands[0], element);
    if (context_.variant.peel == 0) return value;
    const Condition is_inside = context_.tile.is_inside(element, row_);
    return is_inside == always ? value : context_.writer.let("{} ? {} : {}", is_inside, value, identity_);
}

Scan::Stretch Scan::scan_stretch(Element first) {
    if (context_.has_packs() && run_ == 0) {
        context_.writer.require("scan_pack.hpp");
        const std::string pack = term(first);
        return {{first},
                {context_.writer.let("hf::scan_pack<hf::Combiner::{}>({}, {})", combiner(own_), pack,
                                     identity_)}};
    }
    Stretch stretch;
    for (int place = 0; place < context_.tile.factors(run_).vector; ++place, ++first[run_]) {
        stretch.elements.push_back(first);
        stretch.scanned.push_back(combine(place == 0 ? "" : stretch.scanned.back(), term(first)));
    }
    return stretch;
}

void Scan::print_tile() {
    const std::vector<Element> rows = context_.tile.elements(values_.varies(step_) & ~row_);
    if (row_ == 0) {
        for (const Element& element : rows) values_.define(step_, element, term(element));
        return;
    }
    const Factors& factors = context_.tile.factors(run_);
    std::vector<Stretch> stretches;
    std::vector<std::string> totals;
    for (Element element : rows) {
        for (int unrolled = 0; unrolled < factors.unroll; ++unrolled, element[run_] += factors.vector) {
            const std::string& last = stretches.emplace_back(scan_stretch(element)).scanned.back();
            totals.push_back(
                context_.has_packs() && run_ == 0 ? context_.writer.let("hf::splat_last({})", last) : last);
        }
    }
    std::vector<std::string> before(totals.size());
    if (factors.lanes > 1) before = exchanges_.scan(own_, run_, identity_, totals);

    const std::vector<std::string> carried =
        is_looped_ ? carried_.so_far() : std::vector<std::string>(rows.size());
    std::vector<std::string> tile_totals(rows.size());
    for (std::size_t id = 0; id < stretches.size(); ++id) {
        const std::size_t row = id / factors.unroll;
        const std::string base = combine(earlier_.empty() ? "" : earlier_[row], carried[row]);
        const std::string start = combine(base, combine(tile_totals[row], before[id]));
        for (std::size_t place = 0; place < stretches[id].elements.size(); ++place)
            values_.define(step_, stretches[id].elements[place],
                           combine(start, stretches[id].scanned[place]));
        tile_totals[row] = combine(tile_totals[row], totals[id]);
    }
    if (!is_looped_) return;
    std::vector<Accumulators::Terms> terms;
    for (const std::string& total : tile_totals) terms.emplace_back(1, FieldNames{total});
    carried_.add(std::move(terms));
}

}  // namespace hipfuse::emit
