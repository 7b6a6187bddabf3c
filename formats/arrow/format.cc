#include "formats/arrow/format.h"

#include "core/components.h"

namespace dlfeed::formats::arrow {

#if !DLFEED_WITH_ARROW
StoredPtr open_reader(const Source& /*source*/) { fail_without("arrow"); }
#endif

const Format kFormat = {
    .name = "Arrow",
    .recognises =
        [](const Source& source) {
          const std::string_view start = source.start;
          return start.starts_with(kMessageMarker) || start.starts_with(std::string(kFileMagic) + '\0');
        },
    .open = open_reader,
    .takes_root = true,
};

}  // namespace dlfeed::formats::arrow
