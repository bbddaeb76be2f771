// Compiles only if Shoal's declarations of XLA's interface agree with jaxlib's header. test_jax.py runs the compiler.
#include <xla/ffi/api/c_api.h>

#include "xla_abi.hpp"

namespace shoal::python::xla {

#define SAME(Ours, ours, Theirs, theirs)                                      \
  static_assert(offsetof(Ours, ours) == offsetof(XLA_FFI_##Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(XLA_FFI_##Theirs::theirs))
// The last member of a structure that Shoal fills, whose size XLA checks.
#define LAST(Ours, ours, Theirs, theirs) \
  SAME(Ours, ours, Theirs, theirs);      \
  static_assert(offsetof(Ours, ours) + sizeof(Ours::ours) == XLA_FFI_##Theirs##_STRUCT_SIZE)
#define EQUAL(ours, theirs) static_assert(static_cast<int>(ours) == XLA_FFI_##theirs)

EQUAL(kMajorVersion, API_MAJOR);
EQUAL(kMetadataQuery, Extension_Metadata);
EQUAL(Type::kBool, DataType_PRED);
EQUAL(Type::kInt32, DataType_S32);
EQUAL(Type::kInt64, DataType_S64);
EQUAL(Type::kF32, DataType_F32);
EQUAL(Type::kF64, DataType_F64);
EQUAL(Type::kC64, DataType_C64);
EQUAL(Type::kC128, DataType_C128);
EQUAL(Code::kInvalidArgument, Error_Code_INVALID_ARGUMENT);
EQUAL(Code::kResourceExhausted, Error_Code_RESOURCE_EXHAUSTED);
EQUAL(Code::kInternal, Error_Code_INTERNAL);
EQUAL(AttributeKind::kScalar, AttrType_SCALAR);
EQUAL(AttributeKind::kText, AttrType_STRING);

SAME(Version, major, Api_Version, major_version);
LAST(Version, minor, Api_Version, minor_version);
SAME(Metadata, version, Metadata, api_version);
SAME(Metadata, traits, Metadata, traits);
SAME(Metadata, state_type, Metadata, state_type_id);
SAME(MetadataQuery, extension, Metadata_Extension, extension_base);
SAME(MetadataQuery, answer, Metadata_Extension, metadata);
SAME(Buffer, type, Buffer, dtype);
SAME(Buffer, data, Buffer, data);
SAME(Buffer, rank, Buffer, rank);
SAME(Buffer, lengths, Buffer, dims);
SAME(Buffers, count, Args, size);
SAME(Buffers, items, Args, args);
SAME(Buffers, count, Rets, size);
SAME(Buffers, items, Rets, rets);
SAME(Text, data, ByteSpan, ptr);
SAME(Text, length, ByteSpan, len);
SAME(Scalar, type, Scalar, dtype);
SAME(Scalar, value, Scalar, value);
SAME(Attributes, count, Attrs, size);
SAME(Attributes, kinds, Attrs, types);
SAME(Attributes, names, Attrs, names);
SAME(Attributes, values, Attrs, attrs);
SAME(NewError, message, Error_Create_Args, message);
LAST(NewError, code, Error_Create_Args, errc);
LAST(OldError, error, Error_Destroy_Args, error);
SAME(Question<void*>, context, Stream_Get_Args, ctx);
LAST(Question<void*>, answer, Stream_Get_Args, stream);
SAME(Question<std::int32_t>, context, DeviceOrdinal_Get_Args, ctx);
LAST(Question<std::int32_t>, answer, DeviceOrdinal_Get_Args, device_ordinal);
SAME(Allocation, context, DeviceMemory_Allocate_Args, ctx);
SAME(Allocation, bytes, DeviceMemory_Allocate_Args, size);
SAME(Allocation, alignment, DeviceMemory_Allocate_Args, alignment);
LAST(Allocation, memory, DeviceMemory_Allocate_Args, data);
SAME(Release, context, DeviceMemory_Free_Args, ctx);
SAME(Release, bytes, DeviceMemory_Free_Args, size);
LAST(Release, memory, DeviceMemory_Free_Args, data);
SAME(Api, version, Api, api_version);
SAME(Api, create_error, Api, XLA_FFI_Error_Create);
SAME(Api, destroy_error, Api, XLA_FFI_Error_Destroy);
SAME(Api, stream, Api, XLA_FFI_Stream_Get);
SAME(Api, allocate, Api, XLA_FFI_DeviceMemory_Allocate);
SAME(Api, release, Api, XLA_FFI_DeviceMemory_Free);
SAME(Api, device, Api, XLA_FFI_DeviceOrdinal_Get);
SAME(Frame, api, CallFrame, api);
SAME(Frame, context, CallFrame, ctx);
SAME(Frame, inputs, CallFrame, args);
SAME(Frame, results, CallFrame, rets);
SAME(Frame, attributes, CallFrame, attrs);

}  // namespace shoal::python::xla
