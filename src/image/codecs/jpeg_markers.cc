#include "image/codecs/jpeg_markers.h"

#include "core/fail.h"
#include "image/jpeg/segments.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

using jpeg::kEndOfImage;
using jpeg::kStartOfScan;

constexpr std::string_view kEndMarker = "\xFF\xD9";
constexpr std::uint8_t kFirstSegment = 0xC0;
constexpr std::uint8_t kApplication1 = 0xE1;

bool has_no_segment(std::uint8_t code) { return code <= 0x01 || (code >= 0xD0 && code <= 0xD8); }
bool starts_frame(std::uint8_t code) { return (code & 0xF0) == 0xC0 && code != 0xC4 && code != 0xC8 && code != 0xCC; }

void read_frame(std::uint8_t code, Bytes segment, JpegMarkers& markers) {
  if (segment.size() < 5) fail<SampleError>("The JPEG's frame header is too short.");
  if ((code & 3) == 3) fail<SampleError>("It is a lossless JPEG, which is not supported. Convert it to PNG.");
  if (const int bits = load<std::uint8_t>(segment); bits != 8) {
    fail<SampleError>("It is a {}-bit JPEG, and only 8 bits are supported. Convert it to PNG.", bits);
  }
  markers.is_sequential_huffman = code <= jpeg::kExtendedFrame;
  markers.height = load_big_endian<std::uint16_t>(segment, 1);
  markers.width = load_big_endian<std::uint16_t>(segment, 3);
}

}  // namespace

bool JpegMarkers::has_end_marker() const {
  // Entropy-coded data cannot hold these two bytes.
  return text_of(scans).ends_with(kEndMarker) || text_of(scans).find(kEndMarker) != std::string_view::npos;
}

std::uint64_t JpegMarkers::count_scans() const {
  std::uint64_t count = 1;
  for (std::size_t at = 0;;) {
    at = text_of(scans).find_first_not_of('\xFF', text_of(scans).find('\xFF', at));
    if (at == std::string_view::npos) return count;
    const auto code = load<std::uint8_t>(scans, at++);
    if (has_no_segment(code) || code < kFirstSegment) continue;
    if (code == kEndOfImage || !fits(at, 2, scans.size())) return count;
    count += code == kStartOfScan ? 1 : 0;
    at += load_big_endian<std::uint16_t>(scans, at);
  }
}

JpegMarkers read_jpeg_markers(Bytes file) {
  JpegMarkers markers;
  bool has_frame = false;
  for (std::size_t at = 2;;) {
    // Like libjpeg, pass over stray bytes before a marker.
    at = text_of(file).find_first_not_of('\xFF', text_of(file).find('\xFF', at));
    if (at == std::string_view::npos) fail_on_truncated_jpeg(file);
    const auto code = load<std::uint8_t>(file, at++);
    if (has_no_segment(code)) continue;
    if (code == kEndOfImage || (code == kStartOfScan && !has_frame)) fail<SampleError>("The JPEG holds no picture.");
    if (!fits(at, 2, file.size())) fail_on_truncated_jpeg(file);
    const std::size_t length = std::max<std::size_t>(load_big_endian<std::uint16_t>(file, at), 2);
    if (!fits(at, length, file.size())) fail_on_truncated_jpeg(file);
    const Bytes segment = file.subspan(at + 2, length - 2);
    at += length;

    if (code == kStartOfScan) {
      markers.scans = file.subspan(at);
      return markers;
    }
    if (starts_frame(code) && !has_frame) {
      read_frame(code, segment, markers);
      has_frame = true;
    } else if (code == kApplication1 && markers.exif.empty() && text_of(segment).starts_with(kExifPrefix)) {
      markers.exif = segment;
    }
  }
}

void fail_on_truncated_jpeg(Bytes file) {
  fail<SampleError>("JPEG data ends after {} bytes: the file is truncated.", file.size());
}

}  // namespace dlfeed::image
