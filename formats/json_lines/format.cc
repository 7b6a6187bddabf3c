#include "formats/json_lines/format.h"

#include "core/components.h"
#include "core/text.h"

namespace dlfeed::formats::json_lines {
namespace {

/// A manifest's first path may start with a brace, but not with a quote after that.
bool starts_with_object(const Source& source) {
  std::string_view start = source.start;
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  start = trim(start);
  return start.starts_with('{') && (trim(start.substr(1)).starts_with('"') || trim(start.substr(1)).starts_with('}'));
}

}  // namespace

#if !DLFEED_WITH_JSON_LINES
StoredPtr open_reader(const Source& /*source*/) { fail_without("json_lines"); }
#endif

const Format kFormat = {
    .name = "JSON Lines",
    .recognises = starts_with_object,
    .open = open_reader,
    .takes_root = true,
};

}  // namespace dlfeed::formats::json_lines
