#include "formats/json_lines/line.h"

#include <rapidjson/error/en.h>

#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::formats::json_lines {
namespace {

/// Enough for the values of most lines. Larger ones take more from the heap.
constexpr std::size_t kPoolBytes = std::size_t{16} << 10;

}  // namespace

Line::Line(std::string_view text, Scratch& scratch)
    : allocator_(scratch.allocate(kPoolBytes).data(), kPoolBytes), document_(&allocator_) {
  if (!is_utf8(text) || text.find('\0') != std::string_view::npos) fail<SampleError>("It is not UTF-8 text.");
  const std::span<char> copy = scratch.allocate<char>(text.size() + 1);
  *std::ranges::copy(text, copy.begin()).out = '\0';
  document_.ParseInsitu<rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag |
                        rapidjson::kParseNanAndInfFlag>(copy.data());
  if (document_.HasParseError()) {
    fail<SampleError>("It is not a whole JSON object, from byte {} on. {}", document_.GetErrorOffset() + 1,
                      rapidjson::GetParseError_En(document_.GetParseError()));
  }
  if (!document_.IsObject()) fail<SampleError>("It is JSON, but no object.");
}

}  // namespace dlfeed::formats::json_lines
