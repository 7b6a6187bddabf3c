#include "io/packed_listing.h"

namespace dlfeed::io {
namespace {

/// In the order of FileType.
constexpr std::string_view kTypeLetters = "-fdlo";

}  // namespace

void append_to_listing(std::string& listing, std::string_view name, FileType type) {
  listing.append(1, kTypeLetters[static_cast<std::size_t>(type)]).append(name).push_back('\0');
}

bool is_sound_listing(std::string_view listing) {
  return visit_listing(listing, [](std::string_view name, FileType /*type*/) {
    return name != "." && name != ".." && name.find('/') == std::string_view::npos;
  });
}

bool visit_listing(std::string_view listing, const FileSystem::VisitEntry& visit) {
  for (std::size_t end = 0; !listing.empty(); listing.remove_prefix(end + 1)) {
    end = listing.find('\0');
    const std::size_t type = kTypeLetters.find(listing[0]);
    if (end == std::string_view::npos || end < 2 || type == std::string_view::npos) return false;
    if (!visit(listing.substr(1, end - 1), static_cast<FileType>(type))) return false;
  }
  return true;
}

}  // namespace dlfeed::io
