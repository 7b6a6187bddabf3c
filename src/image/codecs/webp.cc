#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

#include "core/fail.h"
#include "core/handle.h"
#include "image/codec.h"
#include "image/codecs/signatures.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

WebPData data_of(Bytes file) { return {reinterpret_cast<const std::uint8_t*>(file.data()), file.size()}; }

[[noreturn]] void fail_to_decode(Bytes file) {
  // The container states its length, less the 8 bytes up to that number.
  if (file.size() - 8 < load<std::uint32_t>(file, 4)) {
    fail<SampleError>("WebP data ends after {} bytes: the file is truncated.", file.size());
  }
  fail<SampleError>("The WebP image is corrupt, and cannot be decoded.");
}

WebPBitstreamFeatures features_of(Bytes file) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data_of(file).bytes, file.size(), &features) != VP8_STATUS_OK) fail_to_decode(file);
  return features;
}

/// A frame may cover only a part of the canvas, so it goes through the decoder of animations.
Pixels first_frame(const DecodeJob& job, Color color) {
  const WebPData data = data_of(job.file);
  const Handle<WebPAnimDecoder, WebPAnimDecoderDelete> decoder(WebPAnimDecoderNew(&data, nullptr));
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) fail_to_decode(job.file);
  const Canvas canvas(job.size, color, DType::kUInt8, job.scratch);
  const std::size_t pixel_bytes = canvas.pixel_bytes();
  for (std::size_t at = 0; at < canvas.bytes.size(); at += pixel_bytes, rgba += 4) {
    std::memcpy(&canvas.bytes[at], rgba, pixel_bytes);
  }
  return canvas;
}

/// Upsampling reads the neighbouring samples of chroma, each of which covers two pixels on each axis.
Rect with_margin(const Rect& region, Size size) {
  constexpr int kMargin = 2;
  const int left = std::max(region.left - kMargin, 0) / 2 * 2;
  const int top = std::max(region.top - kMargin, 0) / 2 * 2;
  return {left, top, std::min(region.left + region.width + kMargin, size.width) - left,
          std::min(region.top + region.height + kMargin, size.height) - top};
}

Pixels decode_part(const DecodeJob& job, const Rect& part, Color color) {
  const Canvas canvas({part.height, part.width}, color, DType::kUInt8, job.scratch);
  WebPDecoderConfig config;
  WebPInitDecoderConfig(&config);
  config.options.use_cropping = 1;
  config.options.crop_left = part.left;
  config.options.crop_top = part.top;
  config.options.crop_width = part.width;
  config.options.crop_height = part.height;
  config.output.colorspace = color == Color::kRgba ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {canvas.writable_row(0), static_cast<int>(canvas.stride), canvas.bytes.size()};
  if (WebPDecode(data_of(job.file).bytes, job.file.size(), &config) != VP8_STATUS_OK) fail_to_decode(job.file);
  return canvas.crop({job.region.left - part.left, job.region.top - part.top, job.region.width, job.region.height});
}

Pixels decode(const DecodeJob& job) {
  const WebPBitstreamFeatures features = features_of(job.file);
  const Color color = features.has_alpha != 0 && job.mode == DecodeMode::kUnchanged ? Color::kRgba : Color::kRgb;
  if (features.has_animation != 0) return first_frame(job, color).crop(job.region);

  // Whether a file is bad must not depend on the region, so it is decoded to its last row until it is known to be
  // sound.
  const detail::SeekMemory* const memory = job.aids.memory;
  const std::uint64_t key = memory != nullptr ? job.file_checksum() : 0;
  const bool is_known = memory != nullptr && !memory->recall(key, job.scratch).empty();
  Rect part = with_margin(job.region, job.size);
  if (!is_known) part.height = job.size.height - part.top;
  const Pixels pixels = decode_part(job, part, color);
  if (memory != nullptr && !is_known) memory->remember(key, bytes_of("sound"));
  return pixels;
}

int orientation(Bytes file) {
  const WebPData data = data_of(file);
  const Handle<WebPDemuxer, WebPDemuxDelete> container(WebPDemux(&data));
  WebPChunkIterator found{};
  if (!container || WebPDemuxGetChunk(container.get(), "EXIF", 1, &found) == 0) return 1;
  const Handle<WebPChunkIterator, WebPDemuxReleaseChunkIterator> chunk(&found);
  return orientation_in(std::as_bytes(std::span(chunk->chunk.bytes, chunk->chunk.size)));
}

}  // namespace

const Codec kWebp = {
    .name = "WebP",
    .recognises = is_webp,
    .read_info =
        [](Bytes file) {
          const WebPBitstreamFeatures features = features_of(file);
          return ImageInfo{features.width, features.height};
        },
    .decode = decode,
    .orientation = orientation,
};

}  // namespace dlfeed::image
