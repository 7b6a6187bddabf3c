#include "dlfeed/version.h"

namespace dlfeed {

std::string_view version() { return DLFEED_VERSION; }

}  // namespace dlfeed
