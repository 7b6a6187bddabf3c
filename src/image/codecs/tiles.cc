#include "core/fail.h"
#include "core/repacked_images.h"
#include "image/codec.h"
#include "image/codecs/tiles_layout.h"
#include "image/kernels/kernels.h"
#include "io/compression.h"

namespace dlfeed::image {
namespace tiles {
namespace {

[[noreturn]] void fail_as_corrupt() {
  fail<SampleError>("The tiled image is corrupt or truncated. Convert its source again.");
}

Header header_of(Bytes file) {
  if (file.size() < sizeof(Header)) fail_as_corrupt();
  const auto header = load<Header>(file);
  if (header.tile_width == 0 || header.tile_height == 0 || header.orientation < 1 || header.orientation > 8)
    fail_as_corrupt();
  return header;
}

/// The colour, channels and dtype.
Pixels type_of(const Header& header) {
  const auto* const mode = std::ranges::find(kModes, header.mode, &Mode::name);
  if (mode == kModes.end() || header.channel_bytes < 1 ||
      header.channel_bytes > (mode->color == Color::kPalette ? 1 : 2))
    fail_as_corrupt();
  const Pixels type = {.channels = channels_of(mode->color),
                       .dtype = header.channel_bytes == 2 ? DType::kUInt16 : DType::kUInt8,
                       .color = mode->color};
  if (header.prediction > (type.pixel_bytes() >= 3 ? Prediction::kAboveAndGreen : Prediction::kAbove))
    fail_as_corrupt();
  return type;
}

void add_rows(const std::uint8_t* __restrict above, const std::uint8_t* __restrict differences,
              const std::uint8_t* __restrict green, std::size_t count, std::uint8_t* __restrict out) {
  for (std::size_t x = 0; x < count; ++x) out[x] = static_cast<std::uint8_t>(above[x] + differences[x] + green[x]);
}

/// Decodes the tiles that a region touches, into rows that have a plane for each byte of a pixel.
class Reader {
 public:
  explicit Reader(const DecodeJob& job) : job_(job), header_(header_of(job.file)), type_(type_of(header_)) {
    Bytes rest = job.file.subspan(sizeof(Header));
    const auto take = [&](std::size_t size) {
      if (size > rest.size()) fail_as_corrupt();
      return std::exchange(rest, rest.subspan(size)).first(size);
    };
    if (type_.color == Color::kPalette)
      type_.palette = &(new_palette(job.scratch) = load<Palette>(take(sizeof(Palette))));
    ends_ = take(header_.columns() * header_.rows() * sizeof(std::uint32_t));
    frames_ = take(load<std::uint32_t>(ends_.last(sizeof(std::uint32_t))));
    // Otherwise it would depend on the region whether corruption shows.
    const Bytes checked = job.file.first(job.file.size() - rest.size()).subspan(offsetof(Header, width));
    if (checksum(checked) != header_.checksum) fail_as_corrupt();
  }

  Band read() const {
    const Rect& region = job_.region;
    const std::size_t first_column = static_cast<std::size_t>(region.left) / header_.tile_width;
    const std::size_t first_row = static_cast<std::size_t>(region.top) / header_.tile_height;
    const std::size_t last_column = static_cast<std::size_t>(region.left + region.width - 1) / header_.tile_width;
    const std::size_t last_row = static_cast<std::size_t>(region.top + region.height - 1) / header_.tile_height;
    const Rect first = header_.tile_at(first_column, first_row);
    const Rect last = header_.tile_at(last_column, last_row);
    const int bottom = region.top + region.height;

    Band band = {type_, round_up<std::size_t>(last.left + last.width - first.left, Scratch::kAlignment)};
    band.stride = band.plane_stride * type_.pixel_bytes();
    auto* const rows =
        job_.scratch.allocate<std::uint8_t>(band.stride * static_cast<std::size_t>(bottom - first.top) + kBandSlack)
            .data();
    band.data = reinterpret_cast<const std::byte*>(rows);
    const std::span differences = job_.scratch.allocate<std::uint8_t>(area_of(first) * type_.pixel_bytes());
    const std::span zeros = job_.scratch.allocate<std::uint8_t>(static_cast<std::size_t>(first.width));
    std::ranges::fill(zeros, 0);

    for (std::size_t row = first_row; row <= last_row; ++row) {
      for (std::size_t column = first_column; column <= last_column; ++column) {
        const Rect tile = header_.tile_at(column, row);
        decompress(row * header_.columns() + column, differences.first(area_of(tile) * type_.pixel_bytes()));
        std::uint8_t* const corner =
            rows + static_cast<std::size_t>(tile.top - first.top) * band.stride + (tile.left - first.left);
        restore(tile, std::min(tile.height, bottom - tile.top), differences.data(), zeros.data(), band, corner);
      }
    }
    return band.crop({region.left - first.left, region.top - first.top, region.width, region.height});
  }

 private:
  void decompress(std::size_t number, std::span<std::uint8_t> out) const {
    const std::size_t begin = number == 0 ? 0 : load<std::uint32_t>(ends_, (number - 1) * sizeof(std::uint32_t));
    const std::size_t end = load<std::uint32_t>(ends_, number * sizeof(std::uint32_t));
    if (begin > end || end > frames_.size()) fail_as_corrupt();
    if (io::unpack_zstd(frames_.first(end).subspan(begin), std::as_writable_bytes(out)) != out.size())
      fail_as_corrupt();
  }

  /// Undoes the prediction for the tile's first `height` rows, which go into `band` at `corner`.
  void restore(const Rect& tile, int height, const std::uint8_t* differences, const std::uint8_t* zeros,
               const Band& band, std::uint8_t* corner) const {
    const auto width = static_cast<std::size_t>(tile.width);
    const std::size_t planes = type_.pixel_bytes();
    for (std::size_t y = 0; y < static_cast<std::size_t>(height); ++y) {
      const auto differences_of = [&](std::size_t plane) { return differences + plane * area_of(tile) + y * width; };
      for (std::size_t plane = 0; plane < planes; ++plane) {
        std::uint8_t* const out = corner + y * band.stride + plane * band.plane_stride;
        add_rows(y == 0 || header_.prediction == Prediction::kNone ? zeros : out - band.stride, differences_of(plane),
                 follows_green(header_.prediction, plane) ? differences_of(kGreenPlane) : zeros, width, out);
      }
    }
  }

  const DecodeJob& job_;
  Header header_;
  Pixels type_;
  Bytes ends_;
  Bytes frames_;
};

Pixels decode(const DecodeJob& job) {
  const Band band = Reader(job).read();
  const Color wanted = job.mode == DecodeMode::kRgb ? Color::kRgb : Color::kGrey;
  if (job.sink != nullptr && band.dtype == DType::kUInt8 && band.color == wanted) {
    job.sink->take(band, 0);
    return {};
  }
  if (band.pixel_bytes() == 1) return band;
  const Canvas canvas(band.size(), band, job.scratch);
  for (int y = 0; y < band.height; ++y) {
    chosen_kernels().merge(band.row(y), static_cast<std::size_t>(band.width), band.pixel_bytes(), band.plane_stride,
                           canvas.writable_row(y));
  }
  return canvas;
}

}  // namespace
}  // namespace tiles

const Codec kTiles = {
    .name = "tiled",
    .recognises = is_tiled,
    .read_info =
        [](Bytes file) {
          const tiles::Header header = tiles::header_of(file);
          return ImageInfo{header.width, header.height, /*is_slow=*/false};
        },
    .decode = tiles::decode,
    .orientation = [](Bytes file) -> int { return tiles::header_of(file).orientation; },
};

}  // namespace dlfeed::image
