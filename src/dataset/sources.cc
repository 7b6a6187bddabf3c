#include "dataset/sources.h"

#include <glob.h>

#include <algorithm>
#include <span>

#include "core/fail.h"
#include "core/handle.h"
#include "core/text.h"
#include "io/retry.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

void add_matches(const fs::path& source, std::vector<fs::path>& paths) {
  // A path that exists is never a pattern, so a name may hold brackets.
  std::error_code error;
  if (fs::exists(fs::status(source, error))) {
    paths.push_back(source);
    return;
  }
  if (source.native().find_first_of("*?[") == std::string::npos) {
    fail<IoError>("Cannot open '{}': {}.", source.string(), error.message());
  }
  glob_t found{};
  const Handle<glob_t, globfree> owner(&found);
  // A folder that is barred to this user, as lost+found is, holds no shards of theirs.
  const auto stops_at = [](const char* /*folder*/, int code) {
    return io::means_absent(code) || code == EACCES ? 0 : 1;
  };
  const int outcome = glob(source.c_str(), GLOB_NOSORT, stops_at, &found);
  if (outcome == GLOB_ABORTED) throw io::SystemFault(fmt::format("Cannot list all of '{}'", source.string()), errno);
  if (outcome != 0) fail<IoError>("Nothing matches '{}'.", source.string());
  for (const char* match : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(match);
}

}  // namespace

std::vector<fs::path> expand_sources(const std::vector<fs::path>& sources) {
  if (sources.empty()) fail<ArgumentError>("The list of sources is empty.");
  std::vector<fs::path> paths;
  std::error_code error;
  for (const fs::path& source : sources) add_matches(source, paths);
  const fs::path here = fs::current_path(error);
  std::ranges::sort(paths, natural_less, [&](const fs::path& path) { return (here / path).native(); });
  return paths;
}

}  // namespace dlfeed
