#include "image/lab.h"

#include <lcms2.h>

#include "core/handle.h"

namespace dlfeed::image {
namespace {

/// Without a cache, a transform is safe from many threads. It is never freed, because a worker may outlive `main`.
cmsHTRANSFORM make_transform() {
  const Handle<void, cmsCloseProfile> lab(cmsCreateLab2Profile(nullptr));
  const Handle<void, cmsCloseProfile> srgb(cmsCreate_sRGBProfile());
  cmsHTRANSFORM transform =
      cmsCreateTransform(lab.get(), TYPE_LabV2_8, srgb.get(), TYPE_RGB_8, INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE);
  if (transform == nullptr) throw std::bad_alloc();
  return transform;
}

}  // namespace

Pixels lab_to_rgb(const Pixels& lab, Scratch& scratch) {
  static cmsHTRANSFORM transform = make_transform();
  const Canvas rgb(lab.size(), Color::kRgb, DType::kUInt8, scratch);
  for (int y = 0; y < lab.height; ++y) {
    std::uint8_t* const row = rgb.writable_row(y);
    // Little CMS counts a and b from 128.
    for (std::size_t i = 0; i < rgb.stride; ++i)
      row[i] = static_cast<std::uint8_t>(lab.row(y)[i] ^ (i % 3 == 0 ? 0 : 128));
    cmsDoTransform(transform, row, row, static_cast<cmsUInt32Number>(lab.width));
  }
  return rgb;
}

}  // namespace dlfeed::image
