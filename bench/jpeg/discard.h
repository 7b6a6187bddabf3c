#pragma once

#include "image/row_sink.h"

/// Takes rows and drops them, so that only the decoding counts.
class Discard final : public dlfeed::image::RowSink {
 public:
  int rows_at_once() const override { return 1; }
  int take(const dlfeed::image::Band& band, int top) override { return top + band.height; }
};
