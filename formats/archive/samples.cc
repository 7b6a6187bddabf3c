#include "formats/archive/samples.h"

#include <algorithm>
#include <map>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/class_folders.h"
#include "formats/archive/web_dataset.h"
#include "formats/file_values.h"
#include "formats/zip.h"

namespace dlfeed::formats::archive {
namespace {

/// Whether most files are images, and share their name with no file of another extension that a fifth of them have.
bool holds_class_folders(const Archive& archive, const std::vector<std::size_t>& members) {
  std::map<std::string, std::size_t> uses;
  std::size_t images = 0;
  std::vector<std::uint64_t> keys;
  for (const std::size_t member : members) {
    const std::string_view name = archive.name(member);
    if (key_of(name) == name) continue;
    ++uses[extension_of(name)];
    images += is_image_name(name) ? 1U : 0U;
    keys.push_back(checksum(bytes_of(key_of(name))));
  }
  const std::size_t files = keys.size();
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  // Images named "cat.1.jpg", "cat.2.jpg" share a key too, but their extensions do not repeat as those of fields do.
  const bool extensions_repeat = uses.size() * 2 <= keys.size() ||
                                 std::ranges::all_of(uses, [&](const auto& use) { return use.second == keys.size(); });
  const bool has_numbered_extensions =
      std::ranges::any_of(uses, [](const auto& use) { return use.first.find_first_of("0123456789") == 0; });
  const bool are_grouped = uses.size() > 1 && (files - keys.size()) * 3 >= files &&
                           (images < files || (extensions_repeat && !has_numbered_extensions));
  return images * 2 > files && !are_grouped;
}

/// Files that cannot be unpacked are bad samples. If that is all of them, the archive is refused.
void check_any_is_readable(const Archive& archive, const std::vector<std::size_t>& members) try {
  if (std::ranges::none_of(members, [&](std::size_t member) { return archive.member(member).is_readable(); }))
    check_readable(archive.member(members[0]));
} catch (const SampleError& error) {
  fail<SampleError>("'{}' in it cannot be read, and nor can any other file. {}", archive.name(members[0]),
                    error.what());
}

}  // namespace

Samples find_samples(const Archive& archive, const Source& source, Warnings& warnings) {
  std::vector<std::size_t> members;
  for (std::size_t member = 0; member < archive.size(); ++member) {
    const std::string_view name = archive.name(member);
    if (is_clutter(name)) continue;
    if (const auto depth = static_cast<std::uint64_t>(std::ranges::count(name, '/')); depth > source.limits.depth)
      fail<SampleError>("'{}' in it lies {} folders deep, {}", name.substr(0, 200), depth,
                        over_limit("depth", source.limits.depth));
    members.push_back(member);
  }
  if (std::ranges::all_of(members, [&](std::size_t member) { return extension_of(archive.name(member)).empty(); })) {
    if (!source.is_one_of_several) fail<SampleError>("It holds no files that could be samples.");
    warnings.add("{} holds no files that could be samples, so this shard adds none.", source.name);
    return {};
  }
  check_any_is_readable(archive, members);
  return holds_class_folders(archive, members) ? class_folders(archive, members, source, warnings)
                                               : web_dataset(archive, members, source, warnings);
}

}  // namespace dlfeed::formats::archive
