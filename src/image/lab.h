#pragma once

#include "image/pixels.h"

namespace dlfeed::image {

/// Converts CIELAB to sRGB, by the transform of Little CMS that Pillow uses.
Pixels lab_to_rgb(const Pixels& lab, Scratch& scratch);

}  // namespace dlfeed::image
