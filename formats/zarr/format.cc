#include "formats/zarr/format.h"

#include <algorithm>

#include "core/components.h"

namespace dlfeed::formats::zarr {

bool is_metadata_file(const Source& source) {
  return source.file && std::ranges::count(kMetadataFiles, source.path.filename().native()) != 0;
}

#if !DLFEED_WITH_ZARR
StoredPtr open_reader(const Source& /*source*/) { fail_without("zarr"); }
#endif

const Format kFormat = {
    .name = "Zarr",
    .recognises =
        [](const Source& source) {
          return is_metadata_file(source) ||
                 std::ranges::any_of(kMetadataFiles, [&](std::string_view name) { return source.has_file(name); });
        },
    .open = open_reader,
};

}  // namespace dlfeed::formats::zarr
