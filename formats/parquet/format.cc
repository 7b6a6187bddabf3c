#include "formats/parquet/format.h"

#include <algorithm>

#include "core/components.h"

namespace dlfeed::formats::parquet {

#if !DLFEED_WITH_PARQUET
StoredPtr open_reader(const Source& /*source*/) { fail_without("parquet"); }
#endif

const Format kFormat = {
    .name = "Parquet",
    .recognises =
        [](const Source& source) {
          // A manifest's first path may start so too, but has no control character.
          const auto is_binary = [](unsigned char byte) { return byte < '\t'; };
          const bool has_magic = source.start.starts_with(kMagic) || source.start.starts_with(kMagicOfEncrypted);
          return has_magic &&
                 (source.path.extension() == ".parquet" || std::ranges::any_of(source.start.substr(0, 64), is_binary));
        },
    .open = open_reader,
    .takes_root = true,
};

}  // namespace dlfeed::formats::parquet
