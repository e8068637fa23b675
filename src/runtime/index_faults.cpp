#include "src/runtime/index_faults.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <vector>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "codegen/graph/node_rules.hpp"

namespace hipfuse {
namespace {

/// A word is never used again, since a captured graph may store to it at any time.
struct TakenWord : SharedWord {
    std::shared_ptr<Device> device;
    pid_t process = 0;
};

struct Records {
    ForkSafeMutex mutex;
    std::map<std::string, std::uint32_t> codes;
    std::vector<const std::string*> messages;  // by code, from 1
    std::deque<TakenWord> words;
};

Records& records() {
    static constinit Lasting<Records> lasting;
    return lasting.get();
}

std::string message_of(std::uint32_t code) {
    const std::shared_lock lock(records().mutex);
    return *records().messages.at(code - 1);
}

/// A forked child shares the word with its parent, whose fault it is.
std::uint32_t take_code(const SharedWord& word) {
    const std::atomic_ref<std::uint32_t> code(*word.on_host);
    if (code.load(std::memory_order_relaxed) == 0) return 0;
    return static_cast<const TakenWord&>(word).process == getpid() ? code.exchange(0) : 0;
}

void print_fault(std::uint32_t code) {
    if (code != 0) std::fprintf(stderr, "hipfuse: in an earlier call, %s\n", message_of(code).c_str());
}

void print_remaining_faults() {
    std::vector<std::uint32_t> codes;
    {
        const std::shared_lock lock(records().mutex);
        for (const TakenWord& word : records().words) codes.push_back(take_code(word));
    }
    for (const std::uint32_t code : codes) print_fault(code);
}

}  // namespace

namespace {

/// The caller's tensor that one is a view of, or was computed from; failing that, itself.
const TensorSpec& origin_of(const GraphSpec& graph, int tensor, int reader) {
    int found = tensor;
    for (int id = reader; id-- > 0 && graph.tensors[found].is_virtual;) {
        const NodeSpec& node = graph.nodes[id];
        if (node.output != found) continue;
        const auto source =
            std::ranges::find_if(node.inputs, [&](int input) { return !graph.tensors[input].constant; });
        if (source != node.inputs.end()) found = *source;
    }
    return graph.tensors[graph.tensors[found].is_virtual ? tensor : found];
}

}  // namespace

std::uint32_t fault_code(const GraphSpec& graph, int node) {
    const NodeSpec& own = graph.nodes[node];
    const auto* gather = std::get_if<GatherOp>(&own.op);
    std::string message = fmt::format(
        "{} of graph {:?} met an index from {} that is out of range for axis {} of {}; to {}, set "
        "out_of_range "
        "to skip",
        describe_node(own), graph.name, describe(origin_of(graph, own.inputs[1], node)),
        gather != nullptr ? gather->axis : std::get<ScatterOp>(own.op).axis,
        describe(graph.tensors[gather != nullptr ? own.inputs[0] : own.output]),
        gather != nullptr ? "gather zero there" : "leave such values out");
    Records& all = records();
    const std::scoped_lock lock(all.mutex);
    const auto [entry, is_new] = all.codes.try_emplace(std::move(message), all.messages.size() + 1);
    if (is_new) all.messages.push_back(&entry->first);
    return entry->second;
}

void raise_fault(std::uint32_t code) {
    throw Failure(ErrorCode::INVALID_VALUE, message_of(code), ErrorCause::INDEX_OUT_OF_RANGE);
}

FaultWatch::~FaultWatch() {
    if (const SharedWord* word = word_) print_fault(take_code(*word));
}

void* FaultWatch::status() {
    if (const SharedWord* word = word_) return word->on_device;
    const SharedWord fresh = device_->share_word();
    Records& all = records();
    const std::scoped_lock lock(all.mutex);
    if (all.words.empty()) std::atexit(print_remaining_faults);
    if (word_ == nullptr) word_ = &all.words.emplace_back(TakenWord{fresh, device_, getpid()});
    return word_.load()->on_device;
}

void FaultWatch::collect() {
    const SharedWord* word = word_;
    if (const std::uint32_t code = word != nullptr ? take_code(*word) : 0) {
        throw Failure(ErrorCode::INVALID_VALUE, "in an earlier call, " + message_of(code),
                      ErrorCause::INDEX_OUT_OF_RANGE);
    }
}

}  // namespace hipfuse
