// The layouts of the part of XLA's foreign function interface that Shoal uses, so that building needs no jaxlib. Within
// a major version XLA only appends to them. tests/python/xla_layouts.cpp compares them with the installed jaxlib's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shoal::python::xla {

// The newest version that these were compared with.
inline constexpr int kMajorVersion = 0, kMinorVersion = 6;

enum class Type : std::int32_t { kBool = 1, kInt32 = 4, kInt64 = 5, kF32 = 11, kF64 = 12, kC64 = 15, kC128 = 18 };
enum class Code : std::int32_t { kInvalidArgument = 3, kResourceExhausted = 8, kInternal = 13 };
enum class AttributeKind : std::int32_t { kScalar = 3, kText = 4 };
inline constexpr std::int32_t kMetadataQuery = 1;

struct Error;

struct Extension {
  std::size_t size;
  std::int32_t kind;
  Extension* next;
};

// Most structures start so. The size ends at the last member, before any padding.
struct Head {
  std::size_t size = 0;
  Extension* extension = nullptr;
};

struct Version {
  Head head;
  int major, minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
  std::int64_t state_type;
};

struct MetadataQuery {
  Extension extension;
  Metadata* answer;
};

struct Buffer {
  Head head;
  Type type;
  void* data;
  std::int64_t rank;
  const std::int64_t* lengths;
};

struct Buffers {
  Head head;
  std::int64_t count;
  const std::int32_t* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t length;
};

struct Scalar {
  Type type;
  const void* value;
};

struct Attributes {
  Head head;
  std::int64_t count;
  const AttributeKind* kinds;
  const Text* const* names;
  const void* const* values;
};

struct NewError {
  Head head;
  const char* message;
  Code code;
};

struct OldError {
  Head head;
  Error* error;
};

template <class T>
struct Question {
  Head head;
  void* context;
  T answer;
};

struct Allocation {
  Head head;
  void* context;
  std::size_t bytes, alignment;
  void* memory;
};

struct Release {
  Head head;
  void* context;
  std::size_t bytes;
  void* memory;
};

struct Api {
  Head head;
  Version version;
  const void* internal;
  Error* (*create_error)(NewError*);
  const void* unused_1;
  void (*destroy_error)(OldError*);
  const void* unused_2;
  Error* (*stream)(Question<void*>*);
  const void* unused_3[4];
  Error* (*allocate)(Allocation*);
  Error* (*release)(Release*);
  const void* unused_4[6];
  Error* (*device)(Question<std::int32_t>*);
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  std::int32_t stage;
  Buffers inputs, results;
  Attributes attributes;
};

}  // namespace shoal::python::xla
