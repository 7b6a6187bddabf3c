#pragma once

#include "image/planes.h"

/// Filters that read each pixel's neighbours.
namespace dlfeed::image {

/// Pillow's sharpness: a factor of 0 smooths, 1 changes nothing, and more sharpens. The outermost pixels stay as they
/// are.
Planes sharpen(const Planes& planes, double factor, Scratch& scratch);

/// torchvision's blur: a Gaussian that is cut off at `kernel`, whose sides are odd, over an image mirrored at its
/// edges.
Planes blur(const Planes& planes, Size kernel, double sigma, Scratch& scratch);

}  // namespace dlfeed::image
