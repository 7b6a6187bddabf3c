#include "formats/manifest/text.h"

#include <algorithm>

#include "core/encoding.h"
#include "core/text.h"
#include "dlfeed/error.h"

namespace dlfeed::formats::manifest {
namespace {

constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

/// Empty for text of single bytes.
std::string utf16_encoding(std::string_view start) {
  if (start.size() < 4) return "";
  if (start.starts_with(kLittleEndianMark) || (start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0))
    return "UTF-16LE";
  if (start.starts_with(kBigEndianMark) || (start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0))
    return "UTF-16BE";
  return "";
}

std::string decode_text(std::string text, std::string encoding, bool may_be_truncated) {
  if (encoding.empty()) encoding = utf16_encoding(text);
  if (!encoding.empty()) text = to_utf8(text, encoding.c_str(), may_be_truncated);
  std::size_t marks = 0;
  while (std::string_view(text).substr(marks).starts_with(kByteOrderMark)) marks += kByteOrderMark.size();
  text.erase(0, marks);
  // The end-of-file mark of DOS.
  if (text.ends_with('\x1A')) text.pop_back();
  return text;
}

}  // namespace

bool is_text(std::string_view start) try {
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < '\t'; };
  return !start.empty() && std::ranges::none_of(decode_text(std::string(start), "", true), is_control);
} catch (const SampleError&) {
  return false;
}

std::string read_text(const Source& source, std::uint64_t most_bytes) {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{4} << 20;
  constexpr std::uint64_t kWidestCharacter = 4;
  const RandomAccessFile& file = *source.file;
  const std::uint64_t wanted = std::min(most_bytes, file.size());
  std::string text;
  std::size_t line_start = 0;
  while (text.size() < wanted && (text.size() - line_start) / kWidestCharacter <= source.limits.line_bytes) {
    const std::size_t start = text.size();
    text += file.read_text({start, std::min(kPieceBytes, wanted - start)});
    if (const std::size_t end = std::string_view(text).substr(start).find_last_of("\r\n"); end != std::string::npos)
      line_start = start + end + 1;
  }
  const bool is_truncated = text.size() < file.size();
  return decode_text(std::move(text), source.manifest.encoding, is_truncated);
}

bool is_unmarked_utf16(const Source& source) {
  return source.manifest.encoding.empty() && !utf16_encoding(source.start).empty() &&
         !source.start.starts_with(kLittleEndianMark) && !source.start.starts_with(kBigEndianMark);
}

}  // namespace dlfeed::formats::manifest
