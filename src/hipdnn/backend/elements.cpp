#include "src/hipdnn/backend/elements.hpp"

#include <algorithm>
#include <array>

#include "codegen/base/types.hpp"

namespace hipfuse::hipdnn {
namespace {

using enum DataType;

/// By the numbers of hipdnnDataType_t.
constexpr std::array c_types{FLOAT,    DOUBLE,   HALF,     INT8,     INT32,         UINT8,
                             BFLOAT16, FP8_E4M3, FP8_E5M2, FP8_E8M0, FP4_E2M1,      INT4,
                             FP6_E2M3, FP6_E3M2, INT64,    BOOLEAN,  FP8_E4M3_FNUZ, FP8_E5M2_FNUZ};

void check_element_type(int given, int expected) {
    if (given != expected) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "its element type is {}, but {} is given", expected, given);
    }
}

}  // namespace

void Given::check(hipdnnBackendAttributeType_t expected, std::int64_t least, std::int64_t most) const {
    check_element_type(type, expected);
    if (count != 0) not_null(elements, "the array");
    if (count < least || count > most) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "the count is {}, but must be {}", count,
               least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
    }
}

std::string Given::text() const {
    const std::vector<char> letters = list<char>();
    const bool counts_nul = !letters.empty() && letters.back() == '\0';
    return {letters.begin(), letters.end() - (counts_nul ? 1 : 0)};
}

DataType Given::data_type() const {
    const int number = one<hipdnnDataType_t>();
    if (number >= HIPFUSE_DATA_INT16 && find_type(static_cast<DataType>(number)) != nullptr)
        return static_cast<DataType>(number);
    if (number < 0 || number >= std::ssize(c_types)) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "{} is not a data type", number);
    }
    return c_types[number];
}

std::int64_t Wanted::room_for(hipdnnBackendAttributeType_t expected, std::size_t available) const {
    check_element_type(type, expected);
    if (requested < 0) refuse(HIPDNN_STATUS_BAD_PARAM, "the count requested is {}", requested);
    if (requested == 0) {
        *not_null(count, "the place for the count") = static_cast<std::int64_t>(available);
        return 0;
    }
    not_null(elements, "the array");
    const std::int64_t stored = std::min(requested, static_cast<std::int64_t>(available));
    if (count != nullptr) *count = stored;
    return stored;
}

void Wanted::check_whole(std::size_t available) const {
    if (requested > 0 && std::cmp_less(requested, available)) {
        refuse(HIPDNN_STATUS_BAD_PARAM, "it has {} elements, but the array holds {}", available, requested);
    }
}

const Wanted& Wanted::single() const {
    if (requested != 1)
        refuse(HIPDNN_STATUS_BAD_PARAM, "the count requested is {}, but must be 1", requested);
    return *this;
}

void Wanted::text(const std::string& value) const {
    const std::int64_t stored = room_for(HIPDNN_TYPE_CHAR, value.size() + 1);
    auto* const letters = static_cast<char*>(elements);
    if (stored > 0) letters[value.copy(letters, stored - 1)] = '\0';
}

void Wanted::data_type(DataType value) const {
    const auto place = std::ranges::find(c_types, value) - c_types.begin();
    const auto number = place < std::ssize(c_types) ? place : static_cast<int>(value);
    optional(value == NOT_SET ? std::nullopt : std::optional(static_cast<hipdnnDataType_t>(number)));
}

void Wanted::descriptor(const std::shared_ptr<Descriptor>& value) const {
    descriptors(std::vector(value ? 1 : 0, value));
}

void Wanted::descriptors(const std::vector<std::shared_ptr<Descriptor>>& values) const {
    check_whole(values.size());
    // All are made before any is handed over, so that running out of memory leaks none.
    std::vector<std::unique_ptr<HipdnnBackendDescriptor>> made(
        room_for(HIPDNN_TYPE_BACKEND_DESCRIPTOR, values.size()));
    for (std::size_t index = 0; index < made.size(); ++index) made[index].reset(wrap(values[index]));
    std::ranges::transform(made, static_cast<hipdnnBackendDescriptor_t*>(elements),
                           [](auto& each) { return each.release(); });
}

}  // namespace hipfuse::hipdnn
