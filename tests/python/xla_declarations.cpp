// Compiling this file compares our declarations with XLA's.
#include <xla/ffi/api/c_api.h>

#include "python/native/xla_calls.hpp"

using namespace hipfuse::xla;

#define SAME_FIELD(Ours, ours, Theirs, theirs)                        \
    static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                  sizeof(Ours::ours) == sizeof(Theirs::theirs))

static_assert(major_version == XLA_FFI_API_MAJOR && metadata_kind == XLA_FFI_Extension_Metadata);
static_assert(text_kind == XLA_FFI_AttrType_STRING &&
              invalid_argument == XLA_FFI_Error_Code_INVALID_ARGUMENT);

SAME_FIELD(Head, bytes, XLA_FFI_CallFrame, struct_size);
SAME_FIELD(Head, extensions, XLA_FFI_CallFrame, extension_start);
SAME_FIELD(Frame, calls, XLA_FFI_CallFrame, api);
SAME_FIELD(Frame, context, XLA_FFI_CallFrame, ctx);
SAME_FIELD(Frame, arguments, XLA_FFI_CallFrame, args);
SAME_FIELD(Frame, results, XLA_FFI_CallFrame, rets);
SAME_FIELD(Frame, attributes, XLA_FFI_CallFrame, attrs);

SAME_FIELD(Extension, kind, decltype(XLA_FFI_Metadata_Extension::extension_base), type);
SAME_FIELD(MetadataRequest, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME_FIELD(Metadata, version, XLA_FFI_Metadata, api_version);
SAME_FIELD(Metadata, traits, XLA_FFI_Metadata, traits);
SAME_FIELD(Metadata, state_type, XLA_FFI_Metadata, state_type_id);
SAME_FIELD(Version, major, XLA_FFI_Api_Version, major_version);
SAME_FIELD(Version, minor, XLA_FFI_Api_Version, minor_version);

SAME_FIELD(Buffer, data, XLA_FFI_Buffer, data);
SAME_FIELD(Buffers, count, XLA_FFI_Args, size);
SAME_FIELD(Buffers, items, XLA_FFI_Args, args);
SAME_FIELD(Buffers, count, XLA_FFI_Rets, size);
SAME_FIELD(Buffers, items, XLA_FFI_Rets, rets);
SAME_FIELD(Attributes, count, XLA_FFI_Attrs, size);
SAME_FIELD(Attributes, kinds, XLA_FFI_Attrs, types);
SAME_FIELD(Attributes, values, XLA_FFI_Attrs, attrs);
static_assert(sizeof(XLA_FFI_AttrType) == sizeof(int));
SAME_FIELD(Text, data, XLA_FFI_ByteSpan, ptr);
SAME_FIELD(Text, length, XLA_FFI_ByteSpan, len);

SAME_FIELD(Calls, version, XLA_FFI_Api, api_version);
SAME_FIELD(Calls, make_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME_FIELD(Calls, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME_FIELD(Calls, get_device, XLA_FFI_Api, XLA_FFI_DeviceOrdinal_Get);
SAME_FIELD(NewError, message, XLA_FFI_Error_Create_Args, message);
SAME_FIELD(NewError, code, XLA_FFI_Error_Create_Args, errc);
SAME_FIELD(Query<void*>, context, XLA_FFI_Stream_Get_Args, ctx);
SAME_FIELD(Query<void*>, answer, XLA_FFI_Stream_Get_Args, stream);
SAME_FIELD(Query<std::int32_t>, context, XLA_FFI_DeviceOrdinal_Get_Args, ctx);
SAME_FIELD(Query<std::int32_t>, answer, XLA_FFI_DeviceOrdinal_Get_Args, device_ordinal);

// These are the sizes that we hand to XLA.
static_assert(sizeof(Version) >= XLA_FFI_Api_Version_STRUCT_SIZE);
static_assert(sizeof(NewError) >= XLA_FFI_Error_Create_Args_STRUCT_SIZE);
static_assert(sizeof(Query<void*>) >= XLA_FFI_Stream_Get_Args_STRUCT_SIZE);
static_assert(sizeof(Query<std::int32_t>) >= XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE);
