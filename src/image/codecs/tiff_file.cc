#include "image/codecs/tiff_file.h"

#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <limits>

#include "core/fail.h"
#include "core/handle.h"

namespace dlfeed::image {
namespace {

template <typename T>
T tag(TIFF* tiff, std::uint32_t name, T otherwise = 0) {
  TIFFGetFieldDefaulted(tiff, name, &otherwise);
  return otherwise;
}

int side(std::uint32_t length) {
  return static_cast<int>(std::min<std::uint32_t>(length, std::numeric_limits<int>::max()));
}

TiffTags::Meaning meaning_of(TIFF* tiff) {
  using enum TiffTags::Meaning;
  switch (tag<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC)) {
    case PHOTOMETRIC_MINISWHITE:
      return kInvertedGrey;
    case PHOTOMETRIC_MINISBLACK:
      return kGrey;
    case PHOTOMETRIC_RGB:
      return kRgb;
    case PHOTOMETRIC_PALETTE:
      return kPalette;
    case PHOTOMETRIC_SEPARATED:
      return kCmyk;
    case PHOTOMETRIC_CIELAB:
      return tag<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE) == 8 &&
                     tag<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL) >= 3
                 ? kLab
                 : kOther;
    case PHOTOMETRIC_YCBCR: {
      const bool is_jpeg = tag<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
                           tag<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
      return is_jpeg && TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0 ? kRgb : kOther;
    }
    default:
      return kOther;
  }
}

}  // namespace

struct TiffFile::Callbacks {
  static TiffFile& of(void* handle) { return *static_cast<TiffFile*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t wanted) {
    TiffFile& self = of(handle);
    const Bytes rest = self.file_.subspan(std::min(self.position_, self.file_.size()));
    const std::size_t count = std::min(static_cast<std::size_t>(wanted), rest.size());
    copy_bytes(rest.first(count), into);
    self.position_ += count;
    self.read_past_end_ |= count < static_cast<std::size_t>(wanted);
    return static_cast<tmsize_t>(count);
  }
  static tmsize_t write(thandle_t /*handle*/, void* /*bytes*/, tmsize_t /*count*/) { return -1; }
  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffFile& self = of(handle);
    return self.position_ = offset + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.file_.size());
  }
  static int close(thandle_t /*handle*/) { return 0; }
  static toff_t size(thandle_t handle) { return of(handle).file_.size(); }

#if TIFFLIB_VERSION >= 20221213
  static int on_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format, va_list arguments) {
    auto& message = of(handle).message_;
    if (message[0] == '\0') static_cast<void>(std::vsnprintf(message.data(), message.size(), format, arguments));
    return 1;
  }

  static TIFF* open(TiffFile& self) {
    const Handle<TIFFOpenOptions, TIFFOpenOptionsFree> options(TIFFOpenOptionsAlloc());
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, &self);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    return TIFFClientOpenExt("image", "rm", &self, read, write, seek, close, size, nullptr, nullptr, options.get());
  }
#else
  // Before libtiff 4.5 there are only the handlers of the whole process.
  static TIFF* open(TiffFile& self) {
    [[maybe_unused]] static const bool silenced = (TIFFSetErrorHandler(nullptr), TIFFSetWarningHandler(nullptr), true);
    return TIFFClientOpen("image", "rm", &self, read, write, seek, close, size, nullptr, nullptr);
  }
#endif
};

TiffFile::TiffFile(Bytes file) : file_(file) {
  tiff_ = Callbacks::open(*this);
  if (tiff_ == nullptr) fail_to_decode();
  read_tags();
}

TiffFile::~TiffFile() { TIFFClose(tiff_); }

void TiffFile::read_tags() {
  tags_.size = {side(tag<std::uint32_t>(tiff_, TIFFTAG_IMAGELENGTH)),
                side(tag<std::uint32_t>(tiff_, TIFFTAG_IMAGEWIDTH))};
  tags_.orientation = std::clamp<int>(tag<std::uint16_t>(tiff_, TIFFTAG_ORIENTATION), 1, 8);
  tags_.meaning = meaning_of(tiff_);
  tags_.bits = tag<std::uint16_t>(tiff_, TIFFTAG_BITSPERSAMPLE);
  tags_.samples = tag<std::uint16_t>(tiff_, TIFFTAG_SAMPLESPERPIXEL);
  tags_.is_float = tag<std::uint16_t>(tiff_, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP;
  tags_.is_signed = tag<std::uint16_t>(tiff_, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT;
  tags_.is_planar = tag<std::uint16_t>(tiff_, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;

  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff_, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  tags_.has_alpha = extras > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  tags_.alpha_is_multiplied = extras > 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA;

  if (TIFFIsTiled(tiff_) != 0) {
    tags_.block = {side(tag<std::uint32_t>(tiff_, TIFFTAG_TILELENGTH)),
                   side(tag<std::uint32_t>(tiff_, TIFFTAG_TILEWIDTH))};
  } else {
    tags_.block = {std::min(side(tag<std::uint32_t>(tiff_, TIFFTAG_ROWSPERSTRIP)), tags_.size.height),
                   tags_.size.width};
  }
}

void TiffFile::read_palette(Palette& palette) {
  std::array<const std::uint16_t*, 3> levels{};
  if (TIFFGetField(tiff_, TIFFTAG_COLORMAP, levels.data(), &levels[1], &levels[2]) == 0) fail_to_decode();
  for (std::size_t i = 0; i < std::size_t{1} << tags_.bits; ++i) {
    for (std::size_t c = 0; c < 3; ++c) palette.at(i)[c] = static_cast<std::uint8_t>(levels[c][i] >> 8);
  }
}

void TiffFile::read_block(int left, int top, unsigned plane, std::span<std::byte> block) {
  const auto x = static_cast<std::uint32_t>(left);
  const auto y = static_cast<std::uint32_t>(top);
  const auto sample = static_cast<std::uint16_t>(plane);
  const auto size = static_cast<tmsize_t>(block.size());
  // Some codecs only warn about missing rows. What they leave out must not be an earlier image's pixels.
  std::ranges::fill(block, std::byte{0});
  const tmsize_t count = TIFFIsTiled(tiff_) != 0
                             ? TIFFReadEncodedTile(tiff_, TIFFComputeTile(tiff_, x, y, 0, sample), block.data(), size)
                             : TIFFReadEncodedStrip(tiff_, TIFFComputeStrip(tiff_, y, sample), block.data(), size);
  if (count != size) fail_to_decode();
}

void TiffFile::read_as_rgba(const Canvas& rgba) {
  std::ranges::fill(rgba.bytes, std::byte{0});
  // Asking for the file's own orientation makes libtiff flip nothing.
  if (TIFFReadRGBAImageOriented(tiff_, static_cast<std::uint32_t>(rgba.width), static_cast<std::uint32_t>(rgba.height),
                                rgba.writable_row<std::uint32_t>(0), tags_.orientation, 1) == 0) {
    fail_to_decode();
  }
}

void TiffFile::fail_to_decode() const {
  if (read_past_end_) fail<SampleError>("TIFF data ends after {} bytes: the file is truncated.", file_.size());
  fail<SampleError>("The TIFF cannot be decoded: {}.", message_[0] != '\0' ? message_.data() : "it is corrupt");
}

}  // namespace dlfeed::image
