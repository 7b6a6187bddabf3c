#include <algorithm>
#include <csetjmp>
#include <cstdio>

// These two need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/fail.h"
#include "core/limit_checks.h"
#include "image/codec.h"
#include "image/codecs/jpeg_markers.h"
#include "image/encode.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

/// A compressor or decompressor for one image: a reused one would keep the last image's tables.
template <typename Info>
struct Session {
  Session() {
    info.err = jpeg_std_error(&errors);
    info.client_data = this;
    errors.error_exit = [](j_common_ptr common) { std::longjmp(of(common).on_error, 1); };
    errors.emit_message = [](j_common_ptr /*common*/, int /*level*/) {};
  }
  ~Session() { jpeg_destroy(common()); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  template <typename Pointer>
  static Session& of(Pointer pointer) {
    return *static_cast<Session*>(pointer->client_data);
  }
  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&info); }

  /// Whether `calls` ended without an error from libjpeg, which jumps out of it: it must hold nothing with a
  /// destructor.
  template <typename Calls>
  bool run(Calls calls) {
    if (setjmp(on_error) != 0) return false;
    calls();
    return true;
  }

  std::string message() {
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors.format_message(common(), text.data());
    return text.data();
  }

  Info info{};
  jpeg_error_mgr errors{};
  std::jmp_buf on_error{};
};

class Decoder : Session<jpeg_decompress_struct> {
 public:
  explicit Decoder(const DecodeJob& job) : job_(job), may_be_cut_(!read_jpeg_markers(job.file).has_end_marker()) {}

  Pixels decode() {
    Pixels pixels;
    const bool finished = run([&] {
      start();
      pixels = read_rows();
    });
    if (too_many_scans_)
      fail<SampleError>("The JPEG has {} scans or {}", info.input_scan_number, over_limit("scans", job_.limits.scans));
    if (may_be_cut_ && (finished ? lacks_data() : ran_out_)) fail_on_cut_jpeg(job_.file);
    if (!finished) fail<SampleError>("The JPEG cannot be decoded: {}.", message());
    return pixels;
  }

 private:
  template <typename Pointer>
  static Decoder& decoder_of(Pointer pointer) {
    return static_cast<Decoder&>(of(pointer));
  }

  void start() {
    jpeg_create_decompress(&info);
    watch();
    jpeg_read_header(&info, TRUE);
    if (static_cast<int>(info.image_width) != job_.size.width ||
        static_cast<int>(info.image_height) != job_.size.height) {
      fail<SampleError>("The JPEG's header gives two different sizes.");
    }
    if (info.num_components == 1 && job_.mode == DecodeMode::kRgb) info.out_color_space = JCS_RGB;
    if (info.out_color_space == JCS_UNKNOWN)
      fail<SampleError>("The JPEG has {} channels, of unknown colours.", info.num_components);
    jpeg_start_decompress(&info);
  }

  /// Installs the callbacks that notice the end of the data, and count scans.
  void watch() {
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(job_.file.data()), job_.file.size());
    errors.emit_message = [](j_common_ptr common, int /*level*/) {
      Decoder& self = decoder_of(common);
      const int code = self.errors.msg_code;
      if (code == JWRN_JPEG_EOF && !self.ran_out_) {
        self.ran_out_ = true;
        // An arithmetic decoder reads zeros past the end without complaint, so only the place can tell.
        self.starved_ = self.info.arith_code != 0 && self.info.input_iMCU_row + 1 < self.info.total_iMCU_rows;
      }
      if (self.ran_out_ && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC)) self.starved_ = true;
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      Decoder& self = decoder_of(common);
      self.too_many_scans_ = static_cast<std::uint64_t>(self.info.input_scan_number) > self.job_.limits.scans;
      if (self.too_many_scans_) std::longjmp(self.on_error, 1);
    };
    info.progress = &progress_;
  }

  /// Whether some scans never came. libjpeg then smooths the blocks, in a way that depends on the crop.
  bool lacks_scans() const {
    for (int c = 0; c < info.num_components; ++c) {
      if (info.comp_info[c].quant_table == nullptr) return true;
      if (info.coef_bits != nullptr && std::ranges::any_of(info.coef_bits[c], [](int bits) { return bits != 0; }))
        return true;
    }
    return false;
  }

  bool lacks_data() const { return starved_ || lacks_scans(); }

  /// libjpeg-turbo crops and skips rightly only for the usual samplings.
  bool can_crop() const {
    if (may_be_cut_ || lacks_scans()) return false;
    for (int c = 0; c < info.num_components; ++c) {
      const int most = c == 0 && info.num_components == 3 ? 2 : 1;
      if (info.comp_info[c].h_samp_factor > most || info.comp_info[c].v_samp_factor > most) return false;
    }
    return true;
  }

  /// Sets libjpeg to the region, or a little more, and returns what it will decode.
  Rect narrow_to_region() {
    const Rect& region = job_.region;
    if (!can_crop()) return {0, 0, job_.size.width, job_.size.height};
    // One more column on each side: chroma upsampling reads its neighbours, and changes its method under 5 columns.
    const int margin = info.max_h_samp_factor == 1 ? 0 : region.width < 5 ? 5 : 1;
    auto left = static_cast<JDIMENSION>(std::max(region.left - margin, 0));
    auto width = static_cast<JDIMENSION>(std::min(region.left + region.width + margin, job_.size.width)) - left;
    jpeg_crop_scanline(&info, &left, &width);
    if (region.top > 0) jpeg_skip_scanlines(&info, static_cast<JDIMENSION>(region.top));
    return {static_cast<int>(left), region.top, static_cast<int>(width), region.height};
  }

  Pixels read_rows() {
    const Rect decoded = narrow_to_region();
    const int channels = info.output_components;
    Pixels pixels = {.width = decoded.width,
                     .height = decoded.height,
                     .channels = channels,
                     .color = channels == 1   ? Color::kGrey
                              : channels == 3 ? Color::kRgb
                                              : Color::kCmyk};
    // libjpeg-turbo writes rows that are aligned for its vectors past the cache, and we are about to read them.
    constexpr std::size_t kOffAlignment = 8;
    pixels.stride = round_up<std::size_t>(pixels.row_bytes(), 16);
    const auto height = static_cast<JDIMENSION>(decoded.height);
    const std::span<JSAMPLE> samples =
        job_.scratch.allocate<JSAMPLE>(pixels.stride * height + kOffAlignment).subspan(kOffAlignment);
    const std::span<JSAMPROW> rows = job_.scratch.allocate<JSAMPROW>(height);
    for (JDIMENSION y = 0; y < height; ++y) rows[y] = &samples[y * pixels.stride];
    for (JDIMENSION y = 0; y < height;) y += jpeg_read_scanlines(&info, &rows[y], height - y);

    // Pillow takes every CMYK file for Adobe's, which are inverted.
    if (pixels.color == Color::kCmyk) {
      for (JSAMPLE& sample : samples) sample = static_cast<JSAMPLE>(~sample);
    }
    pixels.data = std::as_bytes(samples).data();
    const Rect& region = job_.region;
    return pixels.crop({region.left - decoded.left, region.top - decoded.top, region.width, region.height});
  }

  const DecodeJob& job_;
  jpeg_progress_mgr progress_{};
  bool may_be_cut_;
  bool ran_out_ =
      false;  // libjpeg reached the end of the file, which also happens when only the end marker is missing.
  bool starved_ = false;  // It needed more than there was.
  bool too_many_scans_ = false;
};

/// Collects libjpeg's output in scratch memory.
struct Destination : jpeg_destination_mgr {
  explicit Destination(Scratch& memory) : jpeg_destination_mgr(), scratch(memory) {
    init_destination = term_destination = [](j_compress_ptr /*info*/) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      static_cast<Destination*>(info->dest)->grow();
      return TRUE;
    };
    grow();
  }

  void grow() {
    const std::span<std::byte> larger = scratch.allocate(std::max<std::size_t>(2 * buffer.size(), 1 << 16));
    copy_bytes(buffer, larger.data());
    next_output_byte = reinterpret_cast<JOCTET*>(&larger[buffer.size()]);
    free_in_buffer = larger.size() - buffer.size();
    buffer = larger;
  }

  Scratch& scratch;
  Bytes buffer;
};

void write_exif(jpeg_compress_struct& info, int orientation) {
  const auto exif = exif_with(orientation);
  jpeg_write_m_header(&info, JPEG_APP0 + 1, static_cast<unsigned>(kExifPrefix.size() + exif.size()));
  for (const char byte : kExifPrefix) jpeg_write_m_byte(&info, byte);
  for (const std::uint8_t byte : exif) jpeg_write_m_byte(&info, byte);
}

}  // namespace

const Codec kJpeg = {
    .name = "JPEG",
    .recognises = [](Bytes file) { return text_of(file).starts_with("\xFF\xD8\xFF"); },
    .dimensions =
        [](Bytes file) {
          const JpegMarkers markers = read_jpeg_markers(file);
          return Dimensions{markers.width, markers.height};
        },
    .decode = [](const DecodeJob& job) { return Decoder(job).decode(); },
    .orientation = [](Bytes file) { return orientation_in(read_jpeg_markers(file).exif); },
};

Bytes encode_jpeg(const Pixels& pixels, int quality, int orientation, Scratch& scratch) {
  Destination destination(scratch);
  Session<jpeg_compress_struct> session;
  jpeg_compress_struct& info = session.info;
  const bool finished = session.run([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_width = static_cast<JDIMENSION>(pixels.width);
    info.image_height = static_cast<JDIMENSION>(pixels.height);
    info.input_components = pixels.channels;
    info.in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, quality, TRUE);
    info.optimize_coding = TRUE;
    jpeg_start_compress(&info, TRUE);
    if (orientation != 1) write_exif(info, orientation);
    for (int y = 0; y < pixels.height; ++y) {
      auto* row = const_cast<JSAMPROW>(pixels.row(y));
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  if (!finished) fail<SampleError>("The image cannot be stored as JPEG: {}.", session.message());
  return destination.buffer.first(destination.buffer.size() - destination.free_in_buffer);
}

}  // namespace dlfeed::image
