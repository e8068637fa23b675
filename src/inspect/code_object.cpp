#include "src/inspect/code_object.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "codegen/base/failure.hpp"

namespace hipfuse::inspect {
namespace {

// From LLVM's guide to its AMDGPU back end.
constexpr Elf64_Word metadata_note = 32;
constexpr std::size_t descriptor_mode_offset = 48;   // COMPUTE_PGM_RSRC1
constexpr std::size_t descriptor_setup_offset = 52;  // COMPUTE_PGM_RSRC2
constexpr std::size_t descriptor_properties_offset = 56;
constexpr unsigned mode_shift = 12;
constexpr unsigned ieee_mode = 0xF0;  // two rounding modes of 0, then two subnormal modes of 3

std::string_view slice(std::string_view bytes, std::size_t offset, std::size_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        fail(ErrorCode::INVALID_VALUE, "an AMD code object is cut short");
    }
    return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
    T value;
    std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
    return value;
}

std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

class Elf {
public:
    explicit Elf(std::string_view bytes) : bytes_(bytes) {
        const auto header = read_at<Elf64_Ehdr>(bytes, 0);
        if (!bytes.starts_with(ELFMAG) || header.e_machine != EM_AMDGPU) {
            fail(ErrorCode::INVALID_VALUE, "a binary is not an AMD code object");
        }
        for (std::size_t i = 0; i < header.e_shnum; ++i) {
            sections_.push_back(read_at<Elf64_Shdr>(bytes, header.e_shoff + i * header.e_shentsize));
        }
    }

    std::string_view note(Elf64_Word type) const {
        const std::string_view notes = contents(section(SHT_NOTE));
        for (std::size_t at = 0;;) {
            const auto header = read_at<Elf64_Nhdr>(notes, at);
            at += sizeof header + round_up(header.n_namesz, 4);
            if (header.n_type == type) return slice(notes, at, header.n_descsz);
            at += round_up(header.n_descsz, 4);
        }
    }

    std::string_view symbol(const std::string& name) const {
        const Elf64_Shdr& table = section(SHT_DYNSYM);
        const std::string_view names = contents(sections_.at(table.sh_link));
        for (std::size_t at = 0;; at += sizeof(Elf64_Sym)) {
            const auto entry = read_at<Elf64_Sym>(contents(table), at);
            if (!names.substr(entry.st_name).starts_with(name + '\0')) continue;
            const Elf64_Shdr& home = sections_.at(entry.st_shndx);
            return slice(contents(home), entry.st_value - home.sh_addr, entry.st_size);
        }
    }

private:
    const Elf64_Shdr& section(Elf64_Word type) const {
        return sections_.at(std::ranges::find(sections_, type, &Elf64_Shdr::sh_type) - sections_.begin());
    }
    std::string_view contents(const Elf64_Shdr& part) const {
        return slice(bytes_, part.sh_offset, part.sh_size);
    }

    std::string_view bytes_;
    std::vector<Elf64_Shdr> sections_;
};

}  // namespace

CodeObject read_code_object(std::string_view binary) {
    const Elf elf(binary);
    const auto metadata = nlohmann::json::from_msgpack(elf.note(metadata_note));
    const auto& kernel = metadata.at("amdhsa.kernels").at(0);
    const std::string triple = metadata.at("amdhsa.target");
    const std::string_view descriptor = elf.symbol(kernel.at(".symbol"));
    const auto mode = read_at<std::uint32_t>(descriptor, descriptor_mode_offset);
    const int properties = read_at<std::uint8_t>(descriptor, descriptor_properties_offset);
    CodeObject object = {
        .entry = kernel.at(".name"),
        .target = triple.substr(triple.find("gfx")),
        .wave_size = kernel.at(".wavefront_size"),
        .max_lanes = kernel.at(".max_flat_workgroup_size"),
        .vector_registers = kernel.at(".vgpr_count"),
        .scalar_registers = kernel.at(".sgpr_count"),
        .spilled_registers = kernel.value(".vgpr_spill_count", 0) + kernel.value(".sgpr_spill_count", 0),
        .scratch_bytes = kernel.at(".private_segment_fixed_size"),
        .shared_bytes = kernel.at(".group_segment_fixed_size"),
        // Before it come the scratch buffer, the dispatch packet and the queue, if the kernel asks for them.
        .arguments_register = 4 * (properties & 1) + (properties & 2) + (properties & 4) / 2,
        .group_register = read_at<std::uint8_t>(descriptor, descriptor_setup_offset) >> 1 & 31,
        .has_ieee_mode = (mode >> mode_shift & 0xFF) == ieee_mode};
    for (const auto& parameter : kernel.value(".args", nlohmann::json::array())) {
        const std::string kind = parameter.at(".value_kind");
        if (kind.starts_with("hidden_")) continue;
        object.parameters.push_back(
            {parameter.at(".offset"), parameter.at(".size"), kind == "global_buffer"});
    }
    return object;
}

double occupancy(const CodeObject& object, const Target& target) {
    // A unit has four SIMDs, each of which hands out its registers in 64 blocks. RDNA's unit is a pair of
    // compute units, with LDS for two of the largest groups.
    constexpr int simds = 4;
    const int simd_registers = target.registers_per_unit / simds / target.wave_size;
    const int wave_registers =
        static_cast<int>(round_up(std::max(object.vector_registers, 1), simd_registers / 64));
    const int waves =
        std::min(target.lanes_per_unit / target.wave_size, simds * (simd_registers / wave_registers));
    const int group_waves = (object.max_lanes + target.wave_size - 1) / target.wave_size;
    const int unit_shared_bytes = target.shared_bytes * (target.wave_size == 32 ? 2 : 1);
    const int groups = std::min(waves / group_waves, unit_shared_bytes / std::max(object.shared_bytes, 1));
    return static_cast<double>(groups * group_waves * target.wave_size) / target.lanes_per_unit;
}

}  // namespace hipfuse::inspect
