#pragma once

#include "image/pixels.h"

namespace dlfeed::image {

/// Takes a region's rows band by band as they are decoded, so that they are used while they are still in the cache, and
/// a large photo needs little memory.
class RowSink {
 public:
  /// A band must have room for more rows than this.
  virtual int rows_at_once() const = 0;

  /// `band` holds the rows from `top` on. Returns the first row that must be in the next band too, or that is needed
  /// next.
  virtual int take(const Pixels& band, int top) = 0;

 protected:
  ~RowSink() = default;
};

}  // namespace dlfeed::image
