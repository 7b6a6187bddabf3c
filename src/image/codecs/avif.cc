#include <avif/avif.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/handle.h"
#include "image/codec.h"
#include "image/codecs/signatures.h"

namespace dlfeed::image {
namespace {

/// libavif, with a file's header parsed.
class AvifFile {
 public:
  explicit AvifFile(Bytes file) : file_(file), decoder_(avifDecoderCreate()) {
    if (!decoder_) throw std::bad_alloc();
    decoder_->maxThreads = 1;
    decoder_->ignoreExif = decoder_->ignoreXMP = AVIF_TRUE;
    // Common encoders have written files that break these rules, and browsers show them.
    decoder_->strictFlags = AVIF_STRICT_DISABLED;
    check(avifDecoderSetIOMemory(decoder_.get(), reinterpret_cast<const std::uint8_t*>(file.data()), file.size()));
    check(avifDecoderParse(decoder_.get()));
  }

  const avifImage& image() const { return *decoder_->image; }

  Pixels decode(const DecodeJob& job) {
    // The coded frame states a size of its own, which the header does not bound.
    decoder_->imageSizeLimit =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(job.limits.pixels, AVIF_DEFAULT_IMAGE_SIZE_LIMIT));
    check(avifDecoderNextImage(decoder_.get()));
    if (Size(static_cast<int>(image().height), static_cast<int>(image().width)) != job.size)
      fail<SampleError>("The AVIF image is corrupt: its frame does not have the size that its header states.");

    // Premultiplied colours are right only where libavif is asked for the alpha too.
    const bool has_alpha = decoder_->alphaPresent != AVIF_FALSE;
    const bool is_deep = image().depth > 8 && job.mode == DecodeMode::kUnchanged;
    const Canvas canvas(job.size, has_alpha ? Color::kRgba : Color::kRgb, is_deep ? DType::kUInt16 : DType::kUInt8,
                        job.scratch);
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, &image());
    rgb.format = has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.depth = is_deep ? 16 : 8;
    rgb.pixels = canvas.writable_row(0);
    rgb.rowBytes = static_cast<std::uint32_t>(canvas.stride);
    check(avifImageYUVToRGB(&image(), &rgb));
    const bool is_grey = image().yuvFormat == AVIF_PIXEL_FORMAT_YUV400 && !has_alpha;
    if (is_grey) return first_channel(canvas, job.scratch);
    return canvas;
  }

 private:
  static Pixels first_channel(const Canvas& rgb, Scratch& scratch) {
    const Canvas grey(rgb.size(), Color::kGrey, rgb.dtype, scratch);
    const std::size_t bytes = grey.pixel_bytes();
    for (std::size_t at = 0; at < grey.bytes.size(); at += bytes)
      copy_bytes(rgb.bytes.subspan(3 * at, bytes), &grey.bytes[at]);
    return grey;
  }

  void check(avifResult result) const {
    if (result == AVIF_RESULT_TRUNCATED_DATA)
      fail<SampleError>("AVIF data ends after {} bytes: the file is truncated.", file_.size());
    if (result != AVIF_RESULT_OK)
      fail<SampleError>("The AVIF image is truncated or corrupt, and cannot be decoded: {}.",
                        avifResultToString(result));
  }

  Bytes file_;
  Handle<avifDecoder, avifDecoderDestroy> decoder_;
};

/// AVIF states a turn and then a mirroring, in place of EXIF's orientation.
int orientation(Bytes file) {
  // By quarter turns anticlockwise; and by no mirroring, that of top and bottom, or that of left and right.
  constexpr std::array<std::array<int, 3>, 4> kOrientations = {{{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}}};
  const AvifFile avif(file);
  const avifImage& image = avif.image();
  const std::size_t turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
  // Its one member has another name in each version of the library.
  const auto [axis] = image.imir;
  return kOrientations[turns][(image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + axis % 2 : 0];
}

}  // namespace

const Codec kAvif = {
    .name = "AVIF",
    .recognises = is_avif,
    .read_info =
        [](Bytes file) {
          const AvifFile avif(file);
          return ImageInfo{avif.image().width, avif.image().height};
        },
    .decode = [](const DecodeJob& job) { return AvifFile(job.file).decode(job).crop(job.region); },
    .orientation = orientation,
};

}  // namespace dlfeed::image
