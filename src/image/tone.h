#pragma once

#include "image/planes.h"
#include "image/tables.h"

/// Measures and changes the colours of planes, which are grey or RGB, as Pillow does.
namespace dlfeed::image {

Histogram histogram_of(const Planes& planes, int channel);

/// The mean of the grey levels, rounded.
int mean_luma(const Planes& planes, Scratch& scratch);

/// Converts to grey, with 1 channel, or 3 that are equal.
Planes grey_of(const Planes& planes, int channels, Scratch& scratch);

/// `saturate` and `turn_hue` take RGB, and work in place.
void saturate(const Planes& planes, double factor);
void turn_hue(const Planes& planes, double turns);

}  // namespace dlfeed::image
