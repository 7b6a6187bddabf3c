#include "image/deferred_image.h"

#include <algorithm>

#include "core/checksum.h"
#include "image/jpeg/decoder.h"
#include "image/render.h"
#include "image/tone.h"

namespace dlfeed::image {
namespace {

constexpr Limits kDefaultLimits;

Pixels type_with(int channels) { return {.channels = channels, .color = channels == 1 ? Color::kGrey : Color::kRgb}; }

Planes transposed(const Planes& planes, Scratch& scratch) {
  // A strip of this many rows stays in the cache while its columns are read.
  constexpr int kStrip = 64;
  const Planes out({planes.width, planes.height}, planes, scratch);
  for (int c = 0; c < planes.channels; ++c) {
    for (int top = 0; top < planes.height; top += kStrip) {
      const int bottom = std::min(top + kStrip, planes.height);
      for (int x = 0; x < planes.width; ++x) {
        std::uint8_t* const row = out.plane(c, x);
        for (int y = top; y < bottom; ++y) row[y] = planes.plane(c, y)[x];
      }
    }
  }
  return out;
}

}  // namespace

std::optional<DeferredImage> DeferredImage::of_jpeg(Bytes file, std::shared_ptr<const void> owner,
                                                    const detail::SeekMemory& memory, Scratch& scratch) {
  if (file.size() < jpeg::kFewestBytes || !kJpeg.recognises(file)) return std::nullopt;
  const std::uint64_t file_checksum = checksum(file);
  const std::optional<jpeg::Accepted> accepted = jpeg::accept(file, file_checksum, memory, scratch);
  if (!accepted) return std::nullopt;
  auto index = std::make_shared<const std::vector<std::byte>>(accepted->seek_index.begin(), accepted->seek_index.end());
  return DeferredImage({file, file_checksum, std::move(index), accepted->was_remembered}, accepted->size,
                       accepted->channels, std::move(owner));
}

DeferredImage::DeferredImage(const Pixels& pixels, std::shared_ptr<const void> owner)
    : source_(pixels), owner_(std::move(owner)), channels_(pixels.channels), geometry_(pixels.size()) {}

DeferredImage::DeferredImage(const Planes& planes)
    : source_(planes), channels_(planes.channels), geometry_(planes.size()) {
  const auto memory = std::make_shared<std::vector<std::uint8_t>>(planes.bytes, planes.plane(channels_));
  auto& own = std::get<Planes>(source_);
  own.bytes = memory->data();
  own.data = reinterpret_cast<const std::byte*>(own.bytes);
  owner_ = memory;
}

Size DeferredImage::size() const {
  const Size size = geometry_.size();
  return is_transposed_ ? Size(size.width, size.height) : size;
}

bool DeferredImage::was_remembered() const {
  const Jpeg* const jpeg = std::get_if<Jpeg>(&source_);
  return jpeg != nullptr && jpeg->was_remembered;
}

int DeferredImage::orientation() const {
  const Jpeg* const jpeg = std::get_if<Jpeg>(&source_);
  return jpeg != nullptr ? kJpeg.orientation(jpeg->file) : 1;
}

void DeferredImage::crop(const Rect& rect) {
  x().crop(rect.left, rect.width);
  y().crop(rect.top, rect.height);
}

void DeferredImage::resize(const Resize& resize) {
  x().resize(resize.size.width, resize.columns);
  y().resize(resize.size.height, resize.rows);
  geometry_.filter = resize.filter;
  geometry_.height_first = resize.height_first != is_transposed_;
}

void DeferredImage::convert_to_rgb(Scratch& scratch) {
  if (!std::holds_alternative<Jpeg>(source_)) *this = DeferredImage(grey_of(planes(scratch), 3, scratch));
  channels_ = 3;
}

bool DeferredImage::is_rendered() const {
  const Planes* const planes = std::get_if<Planes>(&source_);
  return planes != nullptr && !is_transposed_ && geometry_.keeps(planes->size());
}

Planes DeferredImage::planes(Scratch& scratch) const {
  if (is_rendered()) return std::get<Planes>(source_);
  const Planes planes(geometry_.size(), type_with(channels_), scratch);
  write_untransposed(planes.target(), scratch);
  return is_transposed_ ? transposed(planes, scratch) : planes;
}

void DeferredImage::write(const Target& target, Scratch& scratch) const {
  if (!is_transposed_) return write_untransposed(target, scratch);
  Renderer(Geometry(size()), scratch).render(planes(scratch), target);
}

void DeferredImage::write_untransposed(const Target& target, Scratch& scratch) const {
  const Renderer renderer(geometry_, scratch);
  if (const Jpeg* const jpeg = std::get_if<Jpeg>(&source_)) {
    DecodeStats stats;
    const Encoded encoded(jpeg->file, kDefaultLimits, {*jpeg->seek_index, jpeg->checksum}, &stats);
    renderer.render(encoded, channels_ == 3 ? DecodeMode::kRgb : DecodeMode::kGrey, target);
    // Builds of libjpeg differ on the files that our decoder declines.
    if (stats.jpeg.libjpeg != 0) throw SampleError("Its coefficients are out of range.");
    return;
  }
  const Planes* const planes = std::get_if<Planes>(&source_);
  const Band band = planes != nullptr ? Band(*planes) : Band{std::get<Pixels>(source_)};
  renderer.render(band.crop(renderer.region()), target);
}

}  // namespace dlfeed::image
