#include "src/formats/npy.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_rank = 64;  // NumPy's own limit
constexpr std::size_t data_alignment = 64;

/// Like "f4", or empty where NumPy lacks the type.
std::string numpy_code(DataType type) {
    const TypeInfo* info = find_type(type);
    const bool is_narrow_float = info != nullptr && is_floating(type) && info->bytes < 4;
    if (info == nullptr || info->bytes == 0 || (is_narrow_float && type != DataType::HALF)) return "";
    return fmt::format("{}{}", "buif"[static_cast<int>(info->kind)], info -> bytes);
}

struct Header {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Dims> shape;
};

/// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
public:
    explicit HeaderParser(std::string_view text) : rest_(text) {}

    Header parse() {
        Header header;
        expect("{");
        parse_items("}", [&] {
            const std::string_view key = parse_string();
            expect(":");
            if (key == "descr") {
                if (accept("[")) fail(ErrorCode::INVALID_VALUE, "arrays of records are not supported");
                header.descr = parse_string();
            } else if (key == "fortran_order") {
                header.fortran_order = accept("True");
                if (!*header.fortran_order) expect("False");
            } else if (key == "shape") {
                header.shape = parse_shape();
            } else {
                refuse("descr, fortran_order or shape");
            }
        });
        if (!header.descr || !header.fortran_order || !header.shape) refuse("descr, fortran_order and shape");
        return header;
    }

private:
    [[noreturn]] static void refuse(std::string_view expected) {
        fail(ErrorCode::INVALID_VALUE, "the .npy header is malformed: expected {}", expected);
    }

    void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

    bool accept(std::string_view token) {
        skip_space();
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) refuse(fmt::format("\"{}\"", token));
    }

    template <class ParseItem>
    void parse_items(std::string_view closer, ParseItem parse_item) {
        while (!accept(closer)) {
            parse_item();
            if (!accept(",")) return expect(closer);
        }
    }

    std::string_view parse_string() {
        const bool is_single = accept("'");
        const std::size_t end = is_single || accept("\"") ? rest_.find(is_single ? '\'' : '"') : rest_.npos;
        if (end == std::string_view::npos) refuse("a string");
        const std::string_view text = rest_.substr(0, end);
        rest_.remove_prefix(end + 1);
        return text;
    }

    Dims parse_shape() {
        Dims shape;
        expect("(");
        parse_items(")", [&] {
            std::int64_t extent = -1;
            const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
            if (extent < 0 || shape.size() == max_rank) refuse("a shape");
            rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
            accept("L");  // Python 2 marks long integers
            shape.push_back(extent);
        });
        return shape;
    }

    std::string_view rest_;
};

/// Removes the preamble and the header from `bytes`, and returns the header's text.
std::string_view take_header(std::string_view& bytes) {
    if (!bytes.starts_with(magic)) {
        fail(ErrorCode::INVALID_VALUE, "this is not a .npy file; write it with numpy.save");
    }
    const auto take = [&](std::size_t count) {
        if (bytes.size() < count) fail(ErrorCode::INVALID_VALUE, "the file ends within its .npy header");
        const std::string_view taken = bytes.substr(0, count);
        bytes.remove_prefix(count);
        return taken;
    };
    const int version = static_cast<unsigned char>(take(magic.size() + 2)[magic.size()]);
    if (version < 1 || version > 3)
        fail(ErrorCode::INVALID_VALUE, ".npy version {} is not supported", version);
    const std::string_view digits = take(version == 1 ? 2 : 4);
    std::size_t length = 0;
    for (std::size_t i = digits.size(); i-- > 0;)
        length = length << 8 | static_cast<unsigned char>(digits[i]);
    return take(length);
}

DataType parse_type(std::string_view descr) {
    const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    const std::span<const TypeInfo> types = data_types();
    const auto found =
        std::ranges::find_if(types, [&](const TypeInfo& info) { return numpy_code(info.type) == code; });
    if (code.empty() || found == types.end() || descr.size() > code.size() + 1) {
        fail(ErrorCode::INVALID_VALUE, "the dtype '{}' is not supported", descr.substr(0, 32));
    }
    return found->type;
}

void check_size(const NpyArray& array, std::size_t available) {
    const bool is_empty = std::ranges::count(array.shape, 0) > 0;
    std::uint64_t needed = is_empty ? 0 : size_of(array.type);
    for (const std::int64_t extent : array.shape) {
        if (__builtin_mul_overflow(needed, extent, &needed)) {
            fail(ErrorCode::INVALID_VALUE, "the size of shape {} overflows", describe(array.shape));
        }
    }
    if (needed != available) {
        fail(ErrorCode::INVALID_VALUE, "{} of shape {} takes {} bytes, but the file has {} after its header",
             numpy_name(array.type), describe(array.shape), needed, available);
    }
}

}  // namespace

std::string_view numpy_name(DataType type) {
    return numpy_code(type).empty() ? "" : find_type(type)->array_name;
}

NpyArray read_npy(std::string_view bytes) {
    const Header header = HeaderParser(take_header(bytes)).parse();
    NpyArray array{parse_type(*header.descr), *header.shape, *header.fortran_order};
    check_size(array, bytes.size());
    array.data = bytes;
    if (header.descr->starts_with('>')) {
        const int size = size_of(array.type);
        for (auto element = array.data.begin(); element != array.data.end(); element += size) {
            std::reverse(element, element + size);
        }
    }
    return array;
}

std::string write_npy(const NpyArray& array) {
    const std::string code = numpy_code(array.type);
    if (code.empty()) fail(ErrorCode::INVALID_VALUE, "NumPy has no type for {}", find_type(array.type)->name);

    std::string shape;
    for (const std::int64_t extent : array.shape)
        shape += fmt::format("{}{}", shape.empty() ? "" : ", ", extent);
    if (array.shape.size() == 1) shape += ',';
    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}), }}",
                                     size_of(array.type) == 1 ? '|' : '<', code,
                                     array.fortran_order ? "True" : "False", shape);
    const std::size_t preamble_bytes = magic.size() + 4;
    header.append(data_alignment - 1 - (preamble_bytes + header.size()) % data_alignment, ' ') += '\n';

    std::string bytes(magic);
    bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
    bytes.append(header).append(array.data);
    return bytes;
}

}  // namespace hipfuse
