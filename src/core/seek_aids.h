#pragma once

#include <cstdint>
#include <optional>

#include "core/bytes.h"
#include "dlfeed/value.h"

namespace dlfeed::detail {

/// Keeps seek indices by the checksums of their files. It may forget any, and is safe from many threads.
class SeekMemory {
 public:
  /// The seek index of that file, or empty if none is remembered.
  virtual Bytes recall(std::uint64_t file_checksum, Scratch& scratch) const = 0;
  virtual void remember(std::uint64_t file_checksum, Bytes index) const = 0;

 protected:
  ~SeekMemory() = default;
};

/// What a dataset knows of an image that spares the JPEG decoder a scan. It travels with the image's Value.
struct SeekAids {
  Bytes stored_index{};
  /// The file's checksum, if the reader has computed it anyway.
  std::optional<std::uint64_t> file_checksum{};
  const SeekMemory* memory = nullptr;

  static SeekAids of(const Value& value) { return value.aids_ != nullptr ? *value.aids_ : SeekAids(); }

  /// The aids live as long as `scratch`.
  void attach_to(Value& value, Scratch& scratch) const { value.aids_ = &(scratch.allocate<SeekAids>(1)[0] = *this); }
};

}  // namespace dlfeed::detail
