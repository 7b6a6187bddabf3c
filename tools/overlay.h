#pragma once

#include <span>

#include "dlfeed/dataset.h"
#include "image/pixels.h"

namespace dlfeed::tools {

/// Draws a sample's masks, boxes and keypoints, each object in a colour of its own. `picture` is RGB, and shows the
/// whole of an image of the size `annotated`.
void draw_annotations(const Dataset& dataset, std::span<const Value> values, image::Size annotated,
                      const image::Canvas& picture, Scratch& scratch);

}  // namespace dlfeed::tools
