// What stands in for the codecs that this build lacks. Their files are still recognised, so that the error can say what
// to install.

#include "core/components.h"
#include "image/codec.h"
#include "image/codecs/signatures.h"
#include "image/encode.h"
#include "image/lab.h"

namespace dlfeed::image {

#if !DLFEED_WITH_PNG
const Codec kPng = {.name = "PNG", .recognises = is_png, .missing_component = "png"};
Bytes encode_png(const Pixels& /*pixels*/, int /*orientation*/, Scratch& /*scratch*/) { fail_without("png"); }
#endif

#if !DLFEED_WITH_WEBP
const Codec kWebp = {.name = "WebP", .recognises = is_webp, .missing_component = "webp"};
#endif

#if !DLFEED_WITH_AVIF
const Codec kAvif = {.name = "AVIF", .recognises = is_avif, .missing_component = "avif"};
#endif

#if !DLFEED_WITH_TIFF
const Codec kTiff = {.name = "TIFF", .recognises = is_tiff, .missing_component = "tiff"};
Pixels lab_to_rgb(const Pixels& /*lab*/, Scratch& /*scratch*/) { fail_without("tiff"); }
#endif

#if !DLFEED_WITH_GIF
const Codec kGif = {.name = "GIF", .recognises = is_gif, .missing_component = "gif"};
#endif

}  // namespace dlfeed::image
