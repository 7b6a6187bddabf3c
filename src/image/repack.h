#pragma once

#include "image/decode.h"
#include "image/jpeg/decoder.h"

namespace dlfeed::image {

/// The same image in the form that loads fastest: a plain baseline JPEG with the same coefficients, or tiles. It has
/// the same pixels in every DecodeMode, and the same orientation. Empty where the image should stay as it is: it has
/// that form, or would grow too much. The image must have no error, and `survey` is its own.
Bytes repack(const Encoded& image, const jpeg::Survey& survey, const Limits& limits, Scratch& scratch);

}  // namespace dlfeed::image
