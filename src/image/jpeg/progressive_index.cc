#include "image/jpeg/progressive_index.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>

#include "image/jpeg/sealed_index.h"

namespace dlfeed::image::jpeg {

Bytes seal(std::span<const ProgressiveScan> scans, const Header& header, std::uint64_t file_checksum,
           Scratch& scratch) {
  std::string points;
  const auto put = [&](std::uint64_t number) { protozero::add_varint_to_buffer(&points, number); };
  for (const ProgressiveScan& scan : scans) {
    for (int line = 1; line < scan.lines; ++line) {
      const ScanCursor& start = scan.starts[line];
      put(start.bit - scan.starts[line - 1].bit);
      if (!scan.is_dc()) put(start.ended_blocks);
      if (!scan.is_dc() || scan.refines) continue;
      for (const int predictor : start.predictors) put(protozero::encode_zigzag32(predictor));
    }
  }
  return seal(IndexVersion::kProgressive, {static_cast<std::uint32_t>(header.columns()), bytes_of(points)},
              file_checksum, scratch);
}

bool unseal(Bytes sealed, std::uint64_t file_checksum, std::span<ProgressiveScan> scans) try {
  const std::optional<IndexContent> content = unseal(sealed, IndexVersion::kProgressive, file_checksum);
  if (!content) return false;
  const char* next = text_of(content->points).data();
  const char* const end = next + content->points.size();
  const auto take = [&] { return static_cast<std::uint32_t>(protozero::decode_varint(&next, end)); };
  for (const ProgressiveScan& scan : scans) {
    for (int line = 1; line < scan.lines; ++line) {
      ScanCursor& start = scan.starts[line] = {.bit = scan.starts[line - 1].bit + take()};
      if (start.bit > scan.stream_bits) return false;
      if (!scan.is_dc()) start.ended_blocks = take();
      if (!scan.is_dc() || scan.refines) continue;
      for (int& predictor : start.predictors) predictor = static_cast<std::int16_t>(protozero::decode_zigzag32(take()));
    }
  }
  return next == end;
} catch (const protozero::exception&) {
  return false;
}

}  // namespace dlfeed::image::jpeg
