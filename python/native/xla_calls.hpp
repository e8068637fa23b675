#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// What a handler of XLA's foreign function interface reads and calls, declared here so that the build needs
// no JAX. A test compares it with the real header. Each structure ends at the last field that hipfuse uses.
namespace hipfuse::xla {

inline constexpr int major_version = 0;
inline constexpr int metadata_kind = 1;     // of an extension
inline constexpr int text_kind = 4;         // of an attribute
inline constexpr int invalid_argument = 3;  // an error's code

struct Extension {
    std::size_t bytes;
    int kind;
    Extension* next;
};

/// Most structures start so.
struct Head {
    std::size_t bytes;
    Extension* extensions;
};

struct Version {
    Head head;
    int major;
    int minor;
};

struct Metadata {
    std::size_t bytes;
    Version version;
    std::uint32_t traits;
    std::int64_t state_type;  // only if `bytes` covers it
};

/// With this in its frame, a call only asks the handler about itself.
struct MetadataRequest {
    Extension extension;
    Metadata* metadata;
};

struct Buffer {
    Head head;
    int type;
    void* data;
};

struct Buffers {
    Head head;
    std::int64_t count;
    int* kinds;
    Buffer** items;
};

struct Text {
    const char* data;
    std::size_t length;
};

struct Attributes {
    Head head;
    std::int64_t count;
    int* kinds;
    Text** names;
    void** values;
};

struct NewError {
    Head head;
    const char* message;
    int code;
};

template <class Answer>
struct Query {
    Head head;
    void* context;
    Answer answer;
};

/// Each function gives an error, or null.
struct Calls {
    Head head;
    Version version;
    void* internal;
    void* (*make_error)(NewError*);
    std::array<void*, 3> unused_before_stream;
    void* (*get_stream)(Query<void*>*);
    std::array<void*, 12> unused_before_device;
    void* (*get_device)(Query<std::int32_t>*);
};

struct Frame {
    Head head;
    const Calls* calls;
    void* context;
    int stage;
    Buffers arguments;
    Buffers results;
    Attributes attributes;
};

}  // namespace hipfuse::xla
