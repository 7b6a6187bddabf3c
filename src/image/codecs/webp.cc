#include <webp/decode.h>
#include <webp/demux.h>

#include "core/fail.h"
#include "core/handle.h"
#include "image/codec.h"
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

Pixels decode(const DecodeJob& job) {
  const WebPBitstreamFeatures features = features_of(job.file);
  const Color color = features.has_alpha != 0 && job.mode == DecodeMode::kUnchanged ? Color::kRgba : Color::kRgb;
  if (features.has_animation != 0) return first_frame(job, color).crop(job.region);

  const Canvas canvas(job.size, color, DType::kUInt8, job.scratch);
  const auto decode_into = color == Color::kRgba ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode_into(data_of(job.file).bytes, job.file.size(), canvas.writable_row(0), canvas.bytes.size(),
                  static_cast<int>(canvas.stride)) == nullptr) {
    fail_to_decode(job.file);
  }
  return canvas.crop(job.region);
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
    .recognises =
        [](Bytes file) {
          return file.size() >= 12 && text_of(file).starts_with("RIFF") && text_of(file).substr(8, 4) == "WEBP";
        },
    .dimensions =
        [](Bytes file) {
          const WebPBitstreamFeatures features = features_of(file);
          return Dimensions{features.width, features.height};
        },
    .decode = decode,
    .orientation = orientation,
};

}  // namespace dlfeed::image
