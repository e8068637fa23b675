#include "src/reference/random_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "src/reference/addressing.hpp"
#include "src/reference/parallel.hpp"
#include "src/reference/random.hpp"

namespace hipfuse::reference {
namespace {

constexpr std::size_t pool_size = 1 << 16;
constexpr std::size_t task_elements = 1 << 20;

std::uint64_t draw(DataType type, bool is_nonnegative, Random& random) {
    const auto encoded = [&](Real value) { return encode(type, is_nonnegative ? std::fabs(value) : value); };
    switch (type) {
        case DataType::BOOLEAN: return random.pick<std::uint64_t>({0, 0, 0, 0, 1, 1, 2, 0x80});
        case DataType::UINT8: return encoded(random.between(0, 255));
        case DataType::INT8: return encoded(random.between(-128, 127));
        case DataType::INT16:
        case DataType::INT32:
        case DataType::INT64: return encoded(random.normal() * 20);
        case DataType::UINT16:
        case DataType::UINT32:
        case DataType::UINT64: return encoded(std::fabs(random.normal()) * 20);
        default: return encoded(random.normal());
    }
}

/// Past the first `pool_size` elements it draws from those, which is far faster than making new ones.
template <class Word>
void fill(HostTensor& tensor, bool is_nonnegative, Random& random) {
    std::byte* bytes = tensor.bytes().data();
    const std::size_t count = tensor.bytes().size() / sizeof(Word);
    for (std::size_t i = 0; i < std::min(count, pool_size); ++i) {
        const auto word = static_cast<Word>(draw(tensor.type(), is_nonnegative, random));
        std::memcpy(bytes + i * sizeof(Word), &word, sizeof(Word));
    }
    const std::uint64_t seed = random.bits();
    parallel_for(static_cast<std::int64_t>(count / task_elements + 1), [=](std::size_t task) {
        Random choice(seed + task);
        const std::size_t end = std::min(count, (task + 1) * task_elements);
        for (std::size_t i = std::max(pool_size, task * task_elements); i < end; ++i) {
            std::memcpy(bytes + i * sizeof(Word), bytes + choice.bits() % pool_size * sizeof(Word),
                        sizeof(Word));
        }
    });
}

struct IndexRange {
    std::int64_t length = 0;  // 0 for a tensor that is no index
    bool may_miss = true;
};

/// For each tensor that is an index, or that integer nodes make one from, the places that it names.
std::vector<IndexRange> index_ranges(const GraphSpec& graph) {
    std::vector<IndexRange> ranges(graph.tensors.size());
    const auto note = [&](int tensor, IndexRange range) {
        IndexRange& own = ranges[tensor];
        if (own.may_miss || (!range.may_miss && range.length < own.length)) own = range;
    };
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        const int first = node->inputs[0];
        if (ranges[node->output].length > 0 && graph.tensors[first].type == graph.tensors[node->output].type)
            note(first, ranges[node->output]);
        std::visit(
            [&](const auto& op) {
                if constexpr (requires { op.out_of_range; })
                    note(node->inputs[1],
                         {indexed_length(graph, *node), op.out_of_range == OutOfRange::SKIP});
            },
            node->op);
    }
    return ranges;
}

/// No value comes twice in `length` elements, except among the few that are planted.
void fill_index(HostTensor& tensor, IndexRange range, Random& random) {
    const std::int64_t length = range.length;
    const std::int64_t count = volume(tensor.dims());
    std::int64_t step = random.between(1, length);
    while (std::gcd(step, length) != 1) ++step;
    std::int64_t value = 0;
    for (std::int64_t i = 0; i < count; ++i) {
        value = i % length == 0 ? random.between(0, length - 1) : (value + step) % length;
        tensor.set(i, value);
    }
    for (std::int64_t planted = std::min<std::int64_t>(count / 4, 16); planted > 0; --planted) {
        const std::int64_t place = random.between(0, count - 1);
        const auto odd =
            random.pick<Real>({-1, -1, 0, length - 1.0L, length + 0.0L, 0x1p32L, -0x1p63L, 0x1p63L});
        tensor.set(place, range.may_miss ? odd : std::clamp<Real>(odd, 0, length - 1));
    }
}

}  // namespace

HostTensors random_inputs(const GraphSpec& graph, std::uint64_t seed) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    HostTensors tensors = allocate_tensors(graph);
    Random random(seed);
    const std::vector<bool> targets = scatter_targets(graph);
    const std::vector<IndexRange> ranges = index_ranges(graph);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (roles[i] != TensorRole::input && roles[i] != TensorRole::runtime_scalar && !targets[i]) continue;
        if (targets[i] && graph.tensors[i].type == DataType::BOOLEAN) {
            for (std::byte& byte : tensors[i].bytes()) byte = static_cast<std::byte>(random.bits() % 2);
            continue;
        }
        const bool is_nonnegative = graph.tensors[i].name.find("nonneg") != std::string::npos;
        switch (size_of(tensors[i].type())) {
            case 1: fill<std::uint8_t>(tensors[i], is_nonnegative, random); break;
            case 2: fill<std::uint16_t>(tensors[i], is_nonnegative, random); break;
            case 4: fill<std::uint32_t>(tensors[i], is_nonnegative, random); break;
            default: fill<std::uint64_t>(tensors[i], is_nonnegative, random);
        }
        if (ranges[i].length > 0) fill_index(tensors[i], ranges[i], random);
    }
    return tensors;
}

}  // namespace hipfuse::reference
