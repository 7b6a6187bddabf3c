#include "formats/detection/format.h"

#include <algorithm>
#include <array>

#include "core/components.h"
#include "core/text.h"

namespace dlfeed::formats::detection {
namespace {

/// Whether the start of a file is that of COCO's JSON, and not of JSON Lines.
bool starts_like_coco(std::string_view start) {
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  std::string text(start);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
  const bool has_second_object = text.find("}\n{") != std::string::npos;
  std::erase(text, '\n');
  constexpr std::array<std::string_view, 5> kSigns = {R"("images":[{)", R"("annotations":[{)", R"("categories":[{)",
                                                      R"("licenses":[)", R"("info":{)"};
  return text.starts_with('{') && !has_second_object &&
         std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.find(sign) != std::string::npos; });
}

}  // namespace

#if !DLFEED_WITH_COCO
StoredPtr open_coco(const Source& /*source*/) { fail_without("coco"); }
StoredPtr open_coco_text(const Source& /*source*/, std::string_view /*json*/) { fail_without("coco"); }
#endif

const Format kCocoFormat = {
    .name = "COCO",
    .recognises =
        [](const Source& source) {
          const std::filesystem::path extension = source.path.extension();
          return extension != ".jsonl" && extension != ".ndjson" && starts_like_coco(source.start);
        },
    .open = open_coco,
    .takes_layout = true,
    .takes_root = true,
};

}  // namespace dlfeed::formats::detection
