#include "codegen/ir/pieces.hpp"

#include <algorithm>
#include <utility>

namespace hipfuse::ir {

using Kind = Location::Kind;

/// A tensor's pieces in the coordinates of one reading.
struct PieceTable::Supply {
    int tensor = 0;
    Window coordinates;
    std::vector<std::pair<int, Region>> parts;  // none if it is read from its spill
    bool is_merged = false;
};

PieceTable::PieceTable(const GraphSpec& spec, ValueMaker& maker, const KnownStrides& strides,
                       const std::set<int>& pinned)
    : spec_(spec),
      maker_(maker),
      graph_(maker.graph()),
      substituter_(maker, static_cast<int>(spec.tensors.size()), strides, pinned),
      pieces_(spec.tensors.size()),
      writer_of_(spec.tensors.size(), -1) {
    for (int node = 0; node < std::ssize(spec.nodes); ++node) writer_of_[spec.nodes[node].output] = node;
}

Region PieceTable::region_of(const Piece& piece) const {
    const Shape& frame = graph_.shape(piece.frame);
    return {frame, piece.place.empty() ? whole_window(frame) : piece.place};
}

Piece PieceTable::make_piece(int value, Region region, int tensor) {
    const int frame = graph_.intern(region.frame);
    if (frame == graph_.tensor_shapes[tensor] && region.place == whole_window(region.frame))
        region.place.clear();
    return {value, frame, std::move(region.place)};
}

int PieceTable::spill(int tensor, std::string_view why) {
    const auto [entry, is_new] = spill_of_.try_emplace(tensor);
    if (!is_new) return entry->second;
    const int node = writer_of_[tensor] >= 0 ? writer_of_[tensor] : maker_.node();
    const Shape shape = shape_of(tensor);
    entry->second = substituter_.add_spill(spec_.tensors[tensor].type, volume(shape), node, why);
    for (const Piece& piece : pieces_[tensor]) {
        const Window window{flatten(region_of(piece).place, shape)};
        graph_.outputs.push_back({entry->second, piece.value, node, piece.frame, graph_.intern(window)});
    }
    return entry->second;
}

Piece PieceTable::spilled(int tensor, std::string_view why) {
    const Shape shape = shape_of(tensor);
    const int value = maker_.load(spill(tensor, why), spec_.tensors[tensor].type,
                                  {flatten(whole_window(shape), shape)}, shape);
    return {value, graph_.tensor_shapes[tensor]};
}

PieceTable::Supply PieceTable::supply(const Reading& reading) const {
    const Shape shape = shape_of(reading.tensor);
    Supply supply{reading.tensor, reading.coordinates.empty() ? whole_window(shape) : reading.coordinates};
    for (const Piece& piece : pieces_[reading.tensor]) {
        Region region = region_of(piece);
        if (supply.coordinates.size() == 1) region.place = {flatten(region.place, shape)};
        supply.parts.emplace_back(piece.value, std::move(region));
    }
    return supply;
}

/// Makes one axis of two digits wherever memory runs on from one to the other. False if that is nowhere.
bool PieceTable::merge_axes(Supply& supply) {
    if (std::exchange(supply.is_merged, true)) return false;
    bool has_merged = false;
    for (auto& [value, region] : supply.parts) {
        for (Affine& coordinate : region.place) {
            const auto digits = rising_terms(graph_.symbols, coordinate);
            for (std::size_t fast = 0, slow = 1; slow < digits.size(); ++slow) {
                const int inner = digits[fast].first;
                const int outer = digits[slow].first;
                const Shape& frame = region.frame;
                if (digits[slow].second != digits[fast].second * frame[inner].length ||
                    !substituter_.continues(value, frame, inner, outer)) {
                    fast = slow;
                    continue;
                }
                Substitution change{frame, frame, whole_window(frame)};
                change.to[inner].length *= std::exchange(change.to[outer], {}).length;
                change.point[outer] = {};
                const int merged = substituter_.try_apply(value, change);
                if (merged < 0) {
                    fast = slow;
                    continue;
                }
                value = merged;
                region.frame = change.to;
                coordinate.terms.erase(outer);
                has_merged = true;
            }
        }
    }
    return has_merged;
}

Pieces PieceTable::merged(int tensor) {
    Supply own = supply({tensor});
    merge_axes(own);
    Pieces pieces;
    for (auto& [value, region] : own.parts) pieces.push_back(make_piece(value, std::move(region), tensor));
    return pieces;
}

/// Gives the supply that stands in the way, or -1.
int PieceTable::try_meet(const Shape& shape, const std::vector<Supply>& supplies,
                         std::vector<Meeting>& meetings) const {
    meetings.clear();
    std::vector<Region> work{{shape, whole_window(shape)}};
    while (!work.empty()) {
        Meeting meeting{std::move(work.back())};
        work.pop_back();
        const Region& region = meeting.region;
        for (const Supply& supply : supplies) {
            const Window coordinates = compose(supply.coordinates, region.place);
            if (supply.parts.empty()) {
                const Affine offset =
                    coordinates.size() == 1 ? coordinates[0] : flatten(coordinates, shape_of(supply.tensor));
                meeting.sources.push_back({-1, supply.tensor, {{}, region.frame, {offset}}});
                continue;
            }
            Location best{Kind::not_affine};
            for (const auto& [value, part] : supply.parts) {
                Location location = locate(graph_.symbols, part, coordinates, region.frame);
                if (location.kind < best.kind) best = std::move(location);
                if (best.kind != Kind::inside) continue;
                meeting.sources.push_back({value, supply.tensor, {part.frame, region.frame, best.point}});
                break;
            }
            if (best.kind == Kind::inside) continue;

            if (best.kind == Kind::needs_split && free_axis(region.frame) > 0) {
                work.push_back(split(region, best.axis, best.amount, free_axis(region.frame)));
            } else if (best.kind == Kind::needs_cut && meetings.size() + work.size() + 2 <= most_pieces) {
                work.push_back(
                    cut(region, best.axis, best.amount, region.frame[best.axis].length - best.amount));
                work.push_back(cut(region, best.axis, 0, best.amount));
            } else {
                return static_cast<int>(meeting.sources.size());
            }
            break;
        }
        if (meeting.sources.size() == supplies.size()) meetings.push_back(std::move(meeting));
    }
    return -1;
}

/// Renames a region's axes after those of its sources, so that these need not be made again. Reductions come
/// first: one that is renamed no longer shares a kernel with its other users.
void PieceTable::adopt_axes(Meeting& meeting) const {
    std::vector<const Meeting::Source*> sources;
    for (const Meeting::Source& source : meeting.sources) {
        if (source.value >= 0) sources.push_back(&source);
    }
    std::ranges::stable_sort(sources, std::greater{}, [&](const Meeting::Source* source) {
        return std::pair(maker_.is_reduced(source->value),
                         graph_.most_points(graph_.shape_of(source->value)));
    });

    const Shape& before = meeting.region.frame;
    Shape after(before.size());
    Window renamed(before.size());
    const auto rename = [&](int axis, int name) {
        if (before[axis].is_unit() || !renamed[axis].terms.empty() || !after[name].is_unit()) return;
        after[name] = before[axis];
        renamed[axis] = Affine::along(name);
    };
    rename(0, 0);
    for (const Meeting::Source* source : sources) {
        for (int name = 1; name < std::ssize(before); ++name) {
            const auto terms = rising_terms(graph_.symbols, source->change.point[name]);
            if (!terms.empty()) rename(terms[0].first, name);
        }
    }
    for (int axis = 1; axis < std::ssize(before); ++axis) rename(axis, axis);
    for (int axis = static_cast<int>(before.size()); axis-- > 1;) rename(axis, free_axis(after));

    for (Meeting::Source& source : meeting.sources) {
        source.change.to = after;
        source.change.point = compose(source.change.point, renamed);
    }
    after[0] = {};
    renamed[0] = {};
    meeting.region = {after, compose(meeting.region.place, renamed)};
}

std::vector<Meeting> PieceTable::meet(const Shape& shape, std::span<const Reading> readings) {
    std::vector<Supply> supplies;
    for (const Reading& reading : readings) {
        supplies.push_back(supply(reading));
        if (supplies.back().parts.size() <= most_pieces) continue;
        spill(reading.tensor, "reads a concatenation of too many pieces");
        supplies.back().parts.clear();
    }
    std::vector<Meeting> meetings;
    for (int failed = 0; (failed = try_meet(shape, supplies, meetings)) >= 0;) {
        Supply& supply = supplies[failed];
        if (merge_axes(supply)) continue;
        spill(supply.tensor, "reads its input in an order that strides cannot express");
        supply.parts.clear();
    }
    for (Meeting& meeting : meetings) adopt_axes(meeting);
    return meetings;
}

int PieceTable::fetch(Meeting::Source source, int index) {
    source.change.index = index;
    if (source.value >= 0) return substituter_.apply(source.value, source.change);
    return maker_.load(spill_of_.at(source.tensor), spec_.tensors[source.tensor].type, source.change.point,
                       source.change.to, index);
}

}  // namespace hipfuse::ir
