#include "codegen/emit/context.hpp"

namespace hipfuse::emit {

std::string Context::address(int operand, const Index& offset, bool is_chunk) const {
    const Access& access = variant.accesses[operand];
    const int first = is_chunk && access.ways > 1 ? access.leader : operand;
    const int shared = kernel.operands[first].shares;
    return math.pointer(pointer_name(shared >= 0 ? shared : first), math.times(offset, {access.ways}));
}

bool is_splat(const Access& access) {
    const Addressing& along = access.runs[0];
    return along.segments.empty() || (access.index_strides.empty() && along.segments[0].stride.is(0) &&
                                      along.crossing == Addressing::Crossing::never);
}

Piece find_piece(const Context& context, int operand, const Element& element) {
    const Access& access = context.variant.accesses[operand];
    const Chunk& chunk = access.chunk;
    Tile& tile = context.tile;
    const int vector = tile.factors(chunk.run).vector;

    Element base = element;
    int place = element[chunk.run] % vector;
    base[chunk.run] -= place;
    if (chunk.outer >= 0) {
        const int rows = element[chunk.outer] % tile.factors(chunk.outer).vector;
        base[chunk.outer] -= rows;
        place += rows * vector;
    }
    const int skipped = place - place % chunk.width;

    Piece piece{base, chunk.is_reversed ? chunk.width - 1 - place % chunk.width : place % chunk.width};
    piece.first[chunk.run] += skipped % vector;
    if (chunk.outer >= 0) piece.first[chunk.outer] += skipped / vector;
    piece.offset = tile.offset(access.runs, base) + (chunk.is_reversed ? 1 - chunk.width - skipped : skipped);

    const int along = chunk.outer >= 0 ? chunk.outer : chunk.run;
    piece.is_partial = tile.has_partial_vectors(along);
    piece.is_live =
        tile.is_inside(base, context.bounded_runs(operand) & ~(piece.is_partial ? 1U << along : 0));
    if (!piece.is_partial) return piece;

    const int scale = chunk.outer >= 0 ? vector : 1;
    piece.start = tile.position(along, base) * scale + skipped;
    piece.limit = tile.extent(along) * scale;
    piece.is_partial = piece.start.least() < 0 || (piece.start + chunk.width - piece.limit).most() > 0;
    const int lead = piece.start.least() < 0 ? chunk.width - 1 : 0;
    piece.is_live =
        context.writer.both(piece.is_live, context.math.is_below(piece.start + lead, piece.limit + lead));
    return piece;
}

Element next_in_chunk(const Context& context, const Chunk& chunk, Element element) {
    const int vector = context.tile.factors(chunk.run).vector;
    if (++element[chunk.run] % vector == 0 && chunk.outer >= 0) {
        element[chunk.run] -= vector;
        ++element[chunk.outer];
    }
    return element;
}

Condition is_aligned(const Context& context, int operand) {
    const Access& access = context.variant.accesses[operand];
    return context.writer.let("hf::is_aligned<{}>({})", access.chunk.width * access.ways,
                              context.address(operand, 0, true));
}

std::string staged_slot(const Context& context, Tile& tile, int operand, const Element& element) {
    Index slot = context.variant.peel;
    for (int run = 0; run < std::ssize(element); ++run) {
        if (has_run(context.addressed_runs(operand), run)) {
            slot = slot + tile.position_in_tile(run, element) * context.variant.pitches[run];
        }
    }
    const int bits = size_of(context.kernel.operands[operand].type) == 8 ? 64 : 32;
    return fmt::format("*({})",
                       context.math.pointer(fmt::format("hf::shared_at<hf::u{}>(shared, 0)", bits), slot));
}

}  // namespace hipfuse::emit
