#include <gif_lib.h>

#include <algorithm>

#include "core/fail.h"
#include "core/handle.h"
#include "image/codec.h"
#include "image/codecs/signatures.h"

namespace dlfeed::image {
namespace {

void close_gif(GifFileType* gif) { DGifCloseFile(gif, nullptr); }

/// A GIF, read up to the pixels of its first frame.
class FirstFrame {
 public:
  explicit FirstFrame(Bytes file) : file_(file), rest_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, read_from, &error));
    if (!gif_) fail_with(error);
    for (GifRecordType record = next_record(); record != IMAGE_DESC_RECORD_TYPE; record = next_record()) {
      if (record != EXTENSION_RECORD_TYPE) fail<SampleError>("The GIF holds no picture.");
      read_extension();
    }
    check(DGifGetImageDesc(gif_.get()));
  }

  /// A frame that overhangs the screen enlarges it, as in Pillow.
  ImageInfo read_info() const {
    const GifImageDesc& frame = gif_->Image;
    return {std::max(gif_->SWidth, frame.Left + frame.Width), std::max(gif_->SHeight, frame.Top + frame.Height)};
  }

  Pixels decode(const DecodeJob& job) {
    const GifImageDesc& frame = gif_->Image;
    const ColorMapObject* colors = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    Canvas canvas(job.size, colors != nullptr ? Color::kPalette : Color::kGrey, DType::kUInt8, job.scratch);
    if (colors != nullptr) canvas.palette = to_palette(*colors, job.scratch);
    std::ranges::fill(canvas.bytes, static_cast<std::byte>(std::max(transparent_, 0)));

    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_.get(), canvas.writable_row(frame.Top + y) + frame.Left, frame.Width));
      }
    };
    if (frame.Width == 0) fail<SampleError>("The GIF holds no picture.");
    read_rows(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
    return canvas.crop(job.region);
  }

 private:
  static int read_from(GifFileType* gif, GifByteType* into, int wanted) {
    Bytes& rest = static_cast<FirstFrame*>(gif->UserData)->rest_;
    const std::size_t count = std::min(static_cast<std::size_t>(wanted), rest.size());
    copy_bytes(rest.first(count), into);
    rest = rest.subspan(count);
    return static_cast<int>(count);
  }

  static const Palette* to_palette(const ColorMapObject& colors, Scratch& scratch) {
    Palette& palette = new_palette(scratch);
    for (int i = 0; i < colors.ColorCount; ++i) {
      palette.at(static_cast<std::size_t>(i)) = {colors.Colors[i].Red, colors.Colors[i].Green, colors.Colors[i].Blue};
    }
    return &palette;
  }

  GifRecordType next_record() {
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    check(DGifGetRecordType(gif_.get(), &record));
    return record;
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  void check(int result) const {
    if (result != GIF_OK) fail_with(gif_->Error);
  }

  [[noreturn]] void fail_with(int error) const {
    if (rest_.empty()) fail<SampleError>("GIF data ends after {} bytes: the file is truncated.", file_.size());
    const char* const cause = GifErrorString(error);
    fail<SampleError>("The GIF cannot be decoded: {}.", cause != nullptr ? cause : "it is corrupt");
  }

  Bytes file_;
  Bytes rest_;
  Handle<GifFileType, close_gif> gif_;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

}  // namespace

const Codec kGif = {
    .name = "GIF",
    .recognises = is_gif,
    .read_info = [](Bytes file) { return FirstFrame(file).read_info(); },
    .decode = [](const DecodeJob& job) { return FirstFrame(job.file).decode(job); },
};

}  // namespace dlfeed::image
