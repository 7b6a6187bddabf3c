#include "transforms/lazy_image.h"

#include <algorithm>
#include <utility>

#include "image/pad.h"
#include "image/render.h"
#include "image/tone.h"
#include "image/warp.h"

namespace dlfeed::detail {
namespace {

std::int64_t area_of(const image::Rect& rect) { return std::int64_t{rect.width} * rect.height; }

image::Rect around(const image::Rect& a, const image::Rect& b) {
  const int left = std::min(a.left, b.left);
  const int top = std::min(a.top, b.top);
  return {left, top, std::max(a.left + a.width, b.left + b.width) - left,
          std::max(a.top + a.height, b.top + b.height) - top};
}

}  // namespace

LazyImage::LazyImage(const image::Encoded& encoded, image::DecodeMode mode, Scratch& scratch)
    : encoded_(encoded),
      source_{{.channels = mode == image::DecodeMode::kRgb ? 3 : 1}},
      geometry_(encoded.size()),
      scratch_(&scratch) {}

LazyImage::LazyImage(const image::Pixels& pixels, Scratch& scratch)
    : source_{pixels}, geometry_(pixels.size()), scratch_(&scratch) {}

LazyImage::LazyImage(const image::Planes& planes, Scratch& scratch)
    : source_(planes), own_(planes), geometry_(planes.size()), scratch_(&scratch) {}

image::Size LazyImage::size() const {
  return {border_.top + geometry_.y.length() + border_.bottom, border_.left + geometry_.x.length() + border_.right};
}

void LazyImage::crop(const image::Rect& rect) {
  const int left = std::max(rect.left, border_.left);
  const int top = std::max(rect.top, border_.top);
  const int right = std::min(rect.left + rect.width, border_.left + geometry_.x.length());
  const int bottom = std::min(rect.top + rect.height, border_.top + geometry_.y.length());
  if (fill_ != nullptr && (left >= right || top >= bottom)) {
    paint_border();
    return crop(rect);
  }
  geometry_.x.crop(left - border_.left, right - left);
  geometry_.y.crop(top - border_.top, bottom - top);
  border_ = {left - rect.left, top - rect.top, rect.left + rect.width - right, rect.top + rect.height - bottom};
  if (size() == geometry_.size()) fill_ = nullptr;
}

void LazyImage::flip_horizontally() {
  geometry_.x.flip();
  std::swap(border_.left, border_.right);
}

void LazyImage::flip_vertically() {
  geometry_.y.flip();
  std::swap(border_.top, border_.bottom);
}

void LazyImage::pad(const transforms::Padding& border, const std::uint8_t* fill) {
  paint_border();
  border_ = border;
  fill_ = fill;
}

void LazyImage::paint_border() {
  if (fill_ == nullptr) return;
  if (!encoded_ && !tables_ && !geometry_.is_resized() && source_.plane_stride == 0) return paint_border_before_flips();
  const transforms::Padding border = std::exchange(border_, {});
  const std::uint8_t* const fill = std::exchange(fill_, nullptr);
  *this = dtype() == DType::kUInt8 && channels() == 3
              ? LazyImage(image::pad(planes(), border, fill, *scratch_), *scratch_)
              : LazyImage(image::pad(pixels(), border, transforms::PaddingMode::kConstant, fill, *scratch_), *scratch_);
}

void LazyImage::paint_border_before_flips() {
  const bool is_mirrored = geometry_.x.reach().mirrored;
  const bool is_upside_down = geometry_.y.reach().mirrored;
  // Flipping twice changes nothing.
  const auto flip = [&] {
    if (is_mirrored) flip_horizontally();
    if (is_upside_down) flip_vertically();
  };
  flip();
  *this =
      LazyImage(image::pad(source_in(geometry_.reach()), border_, transforms::PaddingMode::kConstant, fill_, *scratch_),
                *scratch_);
  flip();
}

void LazyImage::resize(image::Size to, image::Interpolation interpolation) {
  if (to == size()) return;
  paint_border();
  if (tables_) planes();
  // Two resizes are not one: the first rounds to whole levels.
  if (geometry_.is_resized()) pixels();
  geometry_.x.resize(to.width);
  geometry_.y.resize(to.height);
  geometry_.filter = image::filter_of(usable(interpolation));
}

void LazyImage::warp(const image::Affine& affine, image::Interpolation interpolation, const std::uint8_t* fill) {
  const image::Canvas source = copy();
  interpolation = usable(interpolation);
  *this = image::can_warp_bytes(source, affine, interpolation)
              ? LazyImage(image::warp_bytes(source, affine, interpolation, fill, *scratch_), *scratch_)
              : LazyImage(image::warp_any(source, affine, interpolation, fill, *scratch_), *scratch_);
}

void LazyImage::map(const image::Table& table) {
  for (int c = 0; c < channels(); ++c) map(c, table);
}

void LazyImage::map(int channel, const image::Table& table) {
  paint_border();
  if (!tables_) tables_.emplace().fill(image::identity_table());
  for (std::uint8_t& level : (*tables_)[channel]) level = table[level];
}

image::Histogram LazyImage::histogram(int channel) {
  const image::Histogram before = image::histogram_of(own_planes(), channel);
  if (!tables_) return before;
  image::Histogram after{};
  for (std::size_t level = 0; level < before.size(); ++level) after[(*tables_)[channel][level]] += before[level];
  return after;
}

const image::Planes& LazyImage::own_planes() {
  paint_border();
  if (own_ && geometry_.keeps(own_->size())) return *own_;
  const image::Planes planes(size(), source_, *scratch_);
  render(planes.target());
  const auto tables = tables_;
  *this = LazyImage(planes, *scratch_);
  tables_ = tables;
  return *own_;  // NOLINT(bugprone-unchecked-optional-access)
}

const image::Planes& LazyImage::planes() {
  const image::Planes& planes = own_planes();
  for (int c = 0; tables_ && c < channels(); ++c) {
    image::chosen_kernels().pixels.look_up(planes.plane(c), planes.area(), (*tables_)[c].data(), planes.plane(c));
  }
  tables_.reset();
  return planes;
}

image::Pixels LazyImage::pixels() {
  paint_border();
  const bool only_crops = !geometry_.is_resized() && !geometry_.x.reach().mirrored && !geometry_.y.reach().mirrored;
  if (!only_crops || tables_ || source_.plane_stride != 0) {
    *this = LazyImage(image::Pixels(copy()), *scratch_);
  } else {
    const image::Rect region = geometry_.reach();
    *this =
        LazyImage(encoded_ ? encoded_->decode(mode(), region, *scratch_) : image::Pixels(source_in(region)), *scratch_);
  }
  return source_;
}

image::Canvas LazyImage::copy() const {
  const image::Canvas canvas(size(), source_, *scratch_);
  write({.data = canvas.bytes.data(), .dtype = dtype()});
  return canvas;
}

void LazyImage::write(image::Target target) const {
  if (fill_ != nullptr) {
    LazyImage padded = *this;
    padded.own_.reset();  // The tables must not be applied to planes that this image still refers to.
    padded.paint_border();
    return padded.write(target);
  }
  if (tables_) target.tables = *tables_;
  render(target);
}

image::Interpolation LazyImage::usable(image::Interpolation wanted) const {
  // A blend of a palette's indices would mean nothing.
  return source_.color == image::Color::kPalette ? image::Interpolation::kNearest : wanted;
}

image::Band LazyImage::source_in(const image::Rect& region) const {
  return source_.crop({region.left - left_, region.top - top_, region.width, region.height});
}

void LazyImage::render(const image::Target& target) const {
  const image::Renderer renderer(geometry_, *scratch_);
  encoded_ ? renderer.render(*encoded_, mode(), target) : renderer.render(source_in(renderer.region()), target);
}

LazyImage LazyImage::fork() {
  // Each fork would do the resize again, and decode for it apart.
  if (geometry_.is_resized()) pixels();
  own_.reset();
  return *this;
}

void LazyImage::decode_together(std::span<LazyImage* const> forks) {
  const auto first = std::ranges::find_if(forks, [](const LazyImage* fork) { return fork->encoded_.has_value(); });
  if (first == forks.end()) return;
  LazyImage shared(*(*first)->encoded_, (*first)->mode(), *(*first)->scratch_);
  const auto shares = [mode = shared.mode()](const LazyImage* fork) { return fork->encoded_ && fork->mode() == mode; };
  image::Rect all;
  std::int64_t area_apart = 0;
  std::size_t waiting = 0;
  for (const LazyImage* fork : forks) {
    if (!shares(fork)) continue;
    const image::Rect own = fork->geometry_.reach();
    all = waiting++ == 0 ? own : around(all, own);
    area_apart += area_of(own);
  }
  if (waiting < 2 || (shared.encoded_->can_seek() && area_apart < area_of(all))) return;

  shared.crop(all);
  const image::Planes& planes = shared.planes();
  for (LazyImage* fork : forks) {
    if (!shares(fork)) continue;
    fork->encoded_.reset();
    fork->source_ = planes;
    fork->left_ = all.left;
    fork->top_ = all.top;
  }
}

}  // namespace dlfeed::detail
