#pragma once

#include <cstdint>
#include <optional>

#include "core/bytes.h"
#include "dlfeed/value.h"

namespace dlfeed::formats::lmdb {

/// Caffe's record, a protocol buffer. Its views point into the record, or into the scratch.
struct Datum {
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  Bytes data{};
  std::int64_t label = 0;
  std::span<const float> floats{};
  bool encoded = false;

  /// Empty if the bytes are not such a record.
  static std::optional<Datum> parse(Bytes record, Scratch& scratch);

  /// Whether it holds as many numbers as its sizes say. Otherwise `data` can only be an image file.
  bool has_pixels() const;

  /// The pixels as HWC, with three channels turned from BGR to RGB.
  Value pixels(Scratch& scratch) const;
};

}  // namespace dlfeed::formats::lmdb
