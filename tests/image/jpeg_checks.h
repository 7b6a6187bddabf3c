#pragma once

// What the tests and the fuzzer of our JPEG decoder share.

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/checksum.h"
#include "image/codecs/jpeg_session.h"
#include "image/color.h"
#include "image/decode.h"
#include "image/jpeg/decoder.h"
#include "image/jpeg/sealed_index.h"
#include "image/jpeg/seek_index.h"
#include "image/kernels/kernels.h"
#include "tests/image/files.h"

namespace dlfeed::image::jpeg {

/// libjpeg-turbo's decode of the whole file, with none of our code in between. Empty if it refuses.
inline std::optional<Pixels> whole_by_libjpeg(Bytes file, Scratch& scratch) {
  JpegSession<jpeg_decompress_struct> session;
  std::optional<Canvas> canvas;
  const bool is_decoded = session.run([&] {
    jpeg_decompress_struct& info = session.info;
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&info, TRUE);
    info.out_color_space = JCS_RGB;
    jpeg_start_decompress(&info);
    canvas.emplace(Size(static_cast<int>(info.output_height), static_cast<int>(info.output_width)), Color::kRgb,
                   DType::kUInt8, scratch);
    for (int y = 0; y < canvas->height; ++y) {
      JSAMPROW row = canvas->writable_row(y);
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  return is_decoded ? canvas : std::nullopt;
}

class OneFileMemory final : public detail::SeekMemory {
 public:
  Bytes recall(std::uint64_t /*file_checksum*/, Scratch& /*scratch*/) const override { return bytes_of(index_); }
  void remember(std::uint64_t /*file_checksum*/, Bytes index) const override { index_ = text_of(index); }

 private:
  mutable std::string index_;
};

/// Puts bands of planes together again.
class RowCollector final : public RowSink {
 public:
  int rows_at_once() const override { return 1; }
  int take(const Band& band, int top) override {
    rows.resize(static_cast<std::size_t>(top + band.height) * band.row_bytes());
    for (int y = 0; y < band.height; ++y) {
      auto* const to = reinterpret_cast<std::uint8_t*>(&rows[static_cast<std::size_t>(top + y) * band.row_bytes()]);
      image::kPlainKernels.merge(band.row(y), band.width, band.channels, band.plane_stride, to);
    }
    return top + band.height - 1;
  }

  std::string rows;
};

/// The region as RGB, or empty if our decoder declines.
inline std::optional<std::string> region_by_us(Bytes file, Size size, const Rect& region, const detail::SeekAids& aids,
                                               const Kernels& kernels, bool through_sink, Scratch& scratch,
                                               JpegStats* stats = nullptr) {
  const Limits limits;
  RowCollector collector;
  const std::optional<Pixels> pixels =
      decode({file, size, region, DecodeMode::kRgb, limits, scratch, through_sink ? &collector : nullptr, aids, stats},
             kernels);
  if (!pixels) return std::nullopt;
  return through_sink ? collector.rows : rows_of(convert(*pixels, DecodeMode::kRgb, scratch));
}

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// Decodes with points that nobody has checked, which may give any pixels.
inline void decode_with_false_index(Bytes file, const Header& header, Bytes edits, const Kernels& kernels, Rng& rng,
                                    Scratch& scratch) {
  const int spacing = 1 + static_cast<int>(rng.below(header.columns()));
  std::vector<SeekPoint> points;
  for (std::size_t i = 0, count = SeekIndex::point_count(header, spacing); i < count; ++i) {
    points.emplace_back(8 * header.stream.size() * i / (count - 1), Predictors{});
  }
  const std::span bytes = std::as_writable_bytes(std::span(points));
  for (std::size_t i = 0; i < edits.size(); ++i) bytes[i % bytes.size()] ^= edits[i];
  const Size size = {header.height, header.width};
  region_by_us(file, size, random_region(size, rng), {seal({spacing, points}, checksum(file), scratch)}, kernels,
               rng.chance(0.5), scratch);
}

/// Decodes a progressive file with its index edited and sealed again, which may give any pixels.
inline void decode_with_false_starts(Bytes file, const Header& header, Bytes edits, const Kernels& kernels, Rng& rng,
                                     Scratch& scratch) {
  const OneFileMemory memory;
  const Size size = {header.height, header.width};
  if (!region_by_us(file, size, {0, 0, 1, 1}, {.memory = &memory}, kernels, false, scratch)) return;
  const Bytes stored = memory.recall(0, scratch).subspan(kIndexHeadBytes);
  std::vector points(stored.begin(), stored.end());
  for (std::size_t i = 0; i < edits.size() && !points.empty(); ++i) points[i % points.size()] ^= edits[i];
  region_by_us(file, size, random_region(size, rng),
               {seal(IndexVersion::kProgressive, {0, points}, checksum(file), scratch)}, kernels, rng.chance(0.5),
               scratch);
}

/// Holds our decoder to its promises on any bytes, and throws std::logic_error with one that it breaks. `edits` are
/// laid over the file's index. Returns whether the scan accepts the file.
inline bool check_any_file(Bytes file, Bytes edits, const std::vector<const Kernels*>& versions) {
  const Limits limits = {.pixels = 1 << 18};
  Scratch scratch;
  Rng rng{checksum(file), checksum(edits)};
  const std::optional<Header> header = read_header(file);
  if (!header || static_cast<std::uint64_t>(header->width) * header->height > limits.pixels) return false;
  const Size size = {header->height, header->width};
  const Kernels& kernels = *versions[rng.below(versions.size())];
  if (!header->is_progressive) decode_with_false_index(file, *header, edits, kernels, rng, scratch);
  if (header->is_progressive) decode_with_false_starts(file, *header, edits, kernels, rng, scratch);
  scratch.reset();

  const Survey found = survey(file, scratch);
  const std::optional<Pixels> whole = whole_by_libjpeg(file, scratch);
  if (found.is_accepted) {
    expect(whole.has_value(), "libjpeg decodes what the scan accepts");
    // These two throw for a file that is bad with our decoder off.
    const Size claimed = Encoded(file, limits).size();
    decode_with_libjpeg({file, claimed, random_region(claimed, rng), DecodeMode::kRgb, limits, scratch});
  }
  std::vector<std::byte> edited(found.seek_index.begin(), found.seek_index.end());
  for (std::size_t i = 0; i < edits.size() && !edited.empty(); ++i) edited[i % edited.size()] ^= edits[i];

  const OneFileMemory memory;
  for (const Bytes index : {found.seek_index, Bytes(edited), Bytes()}) {
    const Rect region = rng.chance(0.3) ? Rect{0, 0, size.width, size.height} : random_region(size, rng);
    const auto ours =
        region_by_us(file, size, region, {.stored_index = index, .memory = &memory}, kernels, rng.chance(0.5), scratch);
    if (ours) expect(whole && *ours == rows_of(whole->crop(region)), "accepted pixels are libjpeg's");
  }
  return found.is_accepted;
}

}  // namespace dlfeed::image::jpeg
