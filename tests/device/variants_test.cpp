// How many kernels a plan compiles as its shapes change. Nothing is run, so any target will do.
#include <algorithm>

#include "src/model/resolve.hpp"
#include "src/runtime/kernel_store.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

class IdleDevice final : public Device, public Compiler {
public:
    explicit IdleDevice(Target target) : target_(std::move(target)) {}

    const std::string& identity() const override { return target_.name; }
    std::string compile(const KernelSource& source) const override { return source.entry; }
    std::string name() const override { return "idle"; }
    std::string model() const override { return name(); }
    const Target& target() const override { return target_; }
    const Compiler& compiler() const override { return *this; }
    std::unique_ptr<Function> load(const KernelSource&, std::string_view) override {
        return std::make_unique<Idle>();
    }
    void* allocate(std::size_t) override { return nullptr; }
    void release(void*) noexcept override {}
    void upload(void*, const void*, std::size_t, void*) override {}
    void download(void*, const void*, std::size_t, void*) override {}
    void copy(void*, const void*, std::size_t, void*) override {}
    void synchronize(void*) override {}

private:
    struct Idle final : Function {
        void launch(const LaunchShape&, const void*, void*) const override {}
    };
    Target target_;
};

GraphSpec bias_gelu(std::int64_t rows) {
    GraphBuilder builder;
    const int x = builder.input(BFLOAT16, {rows, 4096});
    builder.output(
        builder.apply(M::GELU_FWD, {builder.apply(M::ADD, {x, builder.input(BFLOAT16, {4096})})}, BFLOAT16));
    return builder.graph();
}

GraphSpec rms_norm(std::int64_t rows) {
    GraphBuilder builder;
    const int x = builder.input(BFLOAT16, {rows, 4096});
    const int scale =
        builder.apply(M::RSQRT, {builder.reduce(R::AVG, builder.apply(M::MUL, {x, x}), {rows, 1})});
    builder.output(builder.apply(M::MUL, {builder.apply(M::MUL, {x, scale}), builder.input(BFLOAT16, {4096})},
                                 BFLOAT16));
    return builder.graph();
}

GraphSpec softmax(std::int64_t length) {
    GraphBuilder builder;
    const int x = builder.input(BFLOAT16, {64, length});
    const int powers =
        builder.apply(M::EXP, {builder.apply(M::SUB, {x, builder.reduce(R::MAX, x, {64, 1})})});
    builder.output(builder.apply(M::DIV, {powers, builder.reduce(R::ADD, powers, {64, 1})}, BFLOAT16));
    return builder.graph();
}

struct Family {
    const char* name;
    GraphSpec (*graph_of)(std::int64_t);
    std::int64_t longest;
    std::int64_t axis;
    std::uint64_t most_compiles;
};

void execute_as(const UidPlan& plan, const GraphSpec& graph, bool keeps_strides) {
    const auto far_apart = [](std::int64_t uid) { return reinterpret_cast<void*>((uid + 1) << 36); };
    std::unordered_map<std::int64_t, void*> pointers;
    Dims uids;
    std::vector<Dims> dims;
    std::vector<Dims> strides;
    for (const TensorSpec& tensor : graph.tensors) {
        if (tensor.is_virtual) continue;
        pointers[tensor.uid] = far_apart(tensor.uid);
        uids.push_back(tensor.uid);
        dims.push_back(tensor.dims);
        strides.push_back(keeps_strides ? plan.graph().tensors[tensor.uid - 1].strides : tensor.strides);
    }
    plan.execute(PointerMap(pointers), far_apart(0), nullptr, {uids, dims, strides});
}

/// With a `step` of 1, at every length. Otherwise at the short ones, around powers of two, and at that step.
void check_compiles(std::int64_t step) {
    for (const Target& target : {gpu_target("sm_90"), gpu_target("gfx942"), cpu_target(32)}) {
        for (const Family& family : {Family{"bias and GELU", bias_gelu, 4096, 0, 4},
                                     {"RMSNorm", rms_norm, 4096, 0, 4},
                                     {"softmax", softmax, 32'768, 1, 16}}) {
            CAPTURE(target.name, family.name);
            ScratchCache cache;
            GraphSpec graph = family.graph_of(family.longest);
            graph.override_shape_enabled = true;
            graph = resolve_graph(graph);
            const UidPlan plan(graph, std::make_shared<IdleDevice>(target));
            const auto compiles_after_each_length = [&](const UidPlan& used, bool keeps_strides) {
                for (std::int64_t length = 1; length <= family.longest; ++length) {
                    const bool is_near_power =
                        std::ranges::any_of(Dims{length - 1, length, length + 1},
                                            [](std::int64_t n) { return (n & (n - 1)) == 0; });
                    if (length < 20 || is_near_power || length % step == 0)
                        execute_as(used, family.graph_of(length), keeps_strides);
                }
                return cache.store().counts().compiles;
            };
            const std::uint64_t compiles = compiles_after_each_length(plan, false);
            CHECK(compiles > 1);
            CHECK(compiles <= family.most_compiles);

            // Another identity, so that nothing above is found in the cache.
            Target renamed = target;
            renamed.name += " again";
            const UidPlan prepared(graph, std::make_shared<IdleDevice>(renamed));
            const VaryingDim dim{0, family.axis};
            prepared.prepare_shapes({&dim, 1});
            const std::uint64_t ahead = cache.store().counts().compiles;
            CHECK(compiles_after_each_length(prepared, false) == ahead);
            CHECK(compiles_after_each_length(prepared, true) == ahead);
        }
    }
}

}  // namespace

TEST_CASE("a few kernels serve all lengths, and none is compiled once they are prepared",
          "[shapes][variants]") {
    check_compiles(251);
}

TEST_CASE("the same at every length", "[.thorough][variants_everywhere]") { check_compiles(1); }
