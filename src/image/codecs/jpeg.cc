#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "image/codec.h"
#include "image/codecs/jpeg_markers.h"
#include "image/codecs/jpeg_session.h"
#include "image/jpeg/decoder.h"
#include "image/orientation.h"

// This needs <jpeglib.h> first.
#include <jerror.h>

namespace dlfeed::image {
namespace {

class Decoder : JpegSession<jpeg_decompress_struct> {
 public:
  explicit Decoder(const DecodeJob& job)
      : job_(job), may_be_truncated_(!read_jpeg_markers(job.file).has_end_marker()) {}

  Pixels decode() {
    Pixels pixels;
    const bool finished = run([&] {
      start();
      pixels = read_region();
    });
    if (too_many_scans_) {
      fail<SampleError>("The JPEG has {} scans or {}", info.input_scan_number, over_limit("scans", job_.limits.scans));
    }
    if (may_be_truncated_ && (finished ? lacks_data() : ran_out_)) fail_on_truncated_jpeg(job_.file);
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
    if (info.out_color_space == JCS_UNKNOWN) {
      fail<SampleError>("The JPEG has {} channels, of unknown colours.", info.num_components);
    }
    // libjpeg would first take memory for all coefficients. Where corruption hides scans from this count, `watch` sees
    // them.
    if (jpeg_has_multiple_scans(&info) != 0) {
      if (const std::uint64_t scans = read_jpeg_markers(job_.file).count_scans(); scans > job_.limits.scans)
        fail<SampleError>("The JPEG has {} scans, {}", scans, over_limit("scans", job_.limits.scans));
    }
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
      if (info.coef_bits != nullptr && std::ranges::any_of(info.coef_bits[c], [](int bits) { return bits != 0; })) {
        return true;
      }
    }
    return false;
  }

  bool lacks_data() const { return starved_ || lacks_scans(); }

  /// libjpeg-turbo crops and skips rightly only for the usual samplings.
  bool can_crop() const {
    if (may_be_truncated_ || lacks_scans()) return false;
    for (int c = 0; c < info.num_components; ++c) {
      const int most = c == 0 && info.num_components == 3 ? 2 : 1;
      if (info.comp_info[c].h_samp_factor > most || info.comp_info[c].v_samp_factor > most) return false;
    }
    return true;
  }

  /// Sets libjpeg to the region, or a little more, and returns what it will decode.
  Rect narrow_to_region() {
    const Rect& region = job_.region;
    // One more column on each side: chroma upsampling reads its neighbours, and changes its method under 5 columns.
    const int margin = info.max_h_samp_factor == 1 ? 0 : region.width < 5 ? 5 : 1;
    auto left = static_cast<JDIMENSION>(std::max(region.left - margin, 0));
    auto width = static_cast<JDIMENSION>(std::min(region.left + region.width + margin, job_.size.width)) - left;
    jpeg_crop_scanline(&info, &left, &width);
    if (region.top > 0) jpeg_skip_scanlines(&info, static_cast<JDIMENSION>(region.top));
    return {static_cast<int>(left), region.top, static_cast<int>(width), region.height};
  }

  /// Room for `height` of libjpeg's rows.
  struct Rows {
    Pixels pixels;
    std::span<JSAMPROW> starts;
  };

  Rows allocate_rows(int height) const {
    const int channels = info.output_components;
    Pixels pixels = {.width = static_cast<int>(info.output_width),
                     .height = height,
                     .channels = channels,
                     .color = channels == 1   ? Color::kGrey
                              : channels == 3 ? Color::kRgb
                                              : Color::kCmyk};
    // libjpeg-turbo writes rows that are aligned for its vectors past the cache, and we are about to read them.
    constexpr std::size_t kOffAlignment = 8;
    pixels.stride = round_up<std::size_t>(pixels.row_bytes(), 16);
    const std::span<JSAMPROW> starts = job_.scratch.allocate<JSAMPROW>(static_cast<std::size_t>(height));
    JSAMPLE* const first =
        job_.scratch.allocate<JSAMPLE>(pixels.stride * starts.size() + kOffAlignment).data() + kOffAlignment;
    for (std::size_t y = 0; y < starts.size(); ++y) starts[y] = first + y * pixels.stride;
    pixels.data = reinterpret_cast<const std::byte*>(first);
    return {pixels, starts};
  }

  void read_into(std::span<JSAMPROW> rows) {
    while (!rows.empty()) {
      rows = rows.subspan(jpeg_read_scanlines(&info, rows.data(), static_cast<JDIMENSION>(rows.size())));
    }
  }

  Pixels read_region() {
    const Rect& region = job_.region;
    const Rect decoded = can_crop() ? narrow_to_region() : Rect{0, 0, job_.size.width, job_.size.height};
    const bool has_wanted_colors = info.output_components == (job_.mode == DecodeMode::kRgb ? 3 : 1);
    if (job_.sink != nullptr && has_wanted_colors && can_crop()) {
      read_bands(region.left - decoded.left);
      return {};
    }

    const Rows rows = allocate_rows(decoded.height);
    read_into(rows.starts);
    if (rows.pixels.color == Color::kCmyk) {
      // Pillow takes every CMYK file for Adobe's, which are inverted.
      for (JSAMPROW row : rows.starts) std::for_each_n(row, rows.pixels.row_bytes(), [](JSAMPLE& ink) { ink ^= 0xFF; });
    }
    return rows.pixels.crop({region.left - decoded.left, region.top - decoded.top, region.width, region.height});
  }

  void read_bands(int left) {
    const Rows rows = allocate_rows(band_height(*job_.sink, job_.region.height));
    const Band band = {rows.pixels.crop({left, 0, job_.region.width, rows.pixels.height})};
    feed(*job_.sink, band, rows.starts[0], job_.region.height, [&](int begin, int end) {
      read_into(rows.starts.first(end).subspan(begin));
      return true;
    });
  }

  const DecodeJob& job_;
  jpeg_progress_mgr progress_{};
  bool may_be_truncated_;
  bool ran_out_ =
      false;  // libjpeg reached the end of the file, which also happens when only the end marker is missing.
  bool starved_ = false;  // It needed more than there was.
  bool too_many_scans_ = false;
};

Pixels decode_jpeg(const DecodeJob& job) {
  const jpeg::Kernels* const kernels = jpeg::chosen_kernels();
  if (kernels != nullptr && job.file.size() >= jpeg::kFewestBytes) {
    if (const std::optional<Pixels> pixels = jpeg::decode(job, *kernels)) return *pixels;
  }
  return decode_with_libjpeg(job);
}

}  // namespace

Pixels decode_with_libjpeg(const DecodeJob& job) {
  const Pixels pixels = Decoder(job).decode();
  if (job.stats != nullptr) ++job.stats->libjpeg;
  return pixels;
}

const Codec kJpeg = {
    .name = "JPEG",
    .recognises = [](Bytes file) { return text_of(file).starts_with("\xFF\xD8\xFF"); },
    .read_info =
        [](Bytes file) {
          const JpegMarkers markers = read_jpeg_markers(file);
          return ImageInfo{markers.width, markers.height, !markers.is_sequential_huffman};
        },
    .decode = decode_jpeg,
    .orientation = [](Bytes file) { return orientation_in(read_jpeg_markers(file).exif); },
};

}  // namespace dlfeed::image
