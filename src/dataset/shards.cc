#include "dataset/shards.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/text.h"
#include "dataset/format_list.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

std::string shard_stem(std::uint64_t index, std::uint64_t count) {
  return fmt::format("shard-{:05}-of-{:05}", index, count);
}

bool is_shard_name(const fs::path& name, const fs::path& extension) {
  const std::string stem = name.stem();
  return name.extension() == extension && stem.starts_with("shard-") && stem.find("-of-") != std::string::npos;
}

fs::path extension_of(const fs::path& folder) { return (folder / "").parent_path().extension(); }

/// The shards of one conversion that were found.
struct Set {
  std::uint64_t count = 0;
  std::map<std::uint64_t, const Part*> shards;

  const Part& first() const { return *shards.begin()->second; }
  bool is_whole() const { return shards.size() == count; }
};

using Sets = std::map<std::uint64_t, Set>;

void check_none_is_foreign(const Sets& sets) {
  for (const auto& [conversion, set] : sets) {
    for (const auto& [other_conversion, other] : sets) {
      if (conversion == other_conversion || set.shards.size() > other.shards.size()) continue;
      // Two whole conversions may be opened together, but not from one folder: one of them is a leftover.
      if ((set.is_whole() || other.is_whole()) && set.first().path.parent_path() != other.first().path.parent_path()) {
        continue;
      }
      fail(
          "{} is a foreign shard: it was converted from other samples, or with other options, than {}. Convert it "
          "again, or remove it.",
          set.first().path.string(), other.first().path.string());
    }
  }
}

void check_whole(const Set& set) {
  if (set.is_whole()) return;
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::uint64_t> missing;
  for (std::uint64_t index = 0; index < set.count && missing.size() < kMostNamed; ++index) {
    if (!set.shards.contains(index)) missing.push_back(index);
  }
  const fs::path& found = set.first().path;
  fail("{} of the {} shards that go with {} {} missing: {}{}. Make the first with `dl-convert --shard {}/{}`.",
       set.count - set.shards.size(), set.count, found.string(), missing.size() == 1 ? "is" : "are",
       quoted_list(missing,
                   [&](std::uint64_t index) { return shard_stem(index, set.count) + found.extension().string(); }),
       set.count - set.shards.size() > missing.size() ? " and more" : "", missing[0], set.count);
}

}  // namespace

fs::path shard_destination(const fs::path& destination, const Shard& shard) {
  const formats::Format& format = format_for_destination(destination);
  io::list_if_possible(*io::local_files(), destination, [&](std::string_view name, FileType /*type*/) {
    if (name.starts_with('.') || name.starts_with("shard-")) return true;
    // No single shard could replace all of it at once.
    fail("{} already exists, and holds other things than shards. Remove it, or choose another name.",
         destination.string());
  });
  return destination / shard_stem(shard.index, shard.count).append(format.extension);
}

std::vector<fs::path> shards_in(const FileSystem& file_system, const fs::path& path) {
  std::vector<fs::path> shards;
  if (extension_of(path).empty()) return shards;  // Spares a folder of images a second listing.
  try {
    if (file_system.stat(path).type != FileType::kFolder) return shards;
  } catch (const IoError& error) {
    // Opening the path reports it, but should not wait for a dead server a second time.
    if (io::is_url(path.native()) && error.code() != EACCES) throw;
    return shards;
  }
  io::list_if_possible(file_system, path, [&](std::string_view name, FileType /*type*/) {
    if (is_shard_name(name, extension_of(path))) shards.push_back(path / name);
    return true;
  });
  std::ranges::sort(shards, natural_less, &fs::path::native);
  return shards;
}

std::vector<Part> gather_shards(const std::vector<Part>& parts) {
  Sets sets;
  for (const Part& part : parts) {
    const auto& mark = part.dataset->traits().shard;
    if (!mark) {
      if (is_shard_name(part.path.filename(), extension_of(part.path.parent_path()))) {
        fail("{} is a foreign shard: it was not converted with --shard. Move it elsewhere.", part.path.string());
      }
      continue;
    }
    Set& set = sets[mark->conversion];
    set.count = mark->count;
    if (const auto [earlier, is_new] = set.shards.emplace(mark->index, &part); !is_new) {
      fail("{} and {} are both shard {} of {}.", earlier->second->path.string(), part.path.string(), mark->index,
           mark->count);
    }
  }
  check_none_is_foreign(sets);

  std::vector<Part> gathered;
  for (const Part& part : parts) {
    const auto& mark = part.dataset->traits().shard;
    if (!mark) gathered.push_back(part);
    if (!mark || !sets.contains(mark->conversion)) continue;
    const Set set = std::move(sets.extract(mark->conversion).mapped());
    check_whole(set);
    for (const auto& [index, shard] : set.shards) gathered.push_back(*shard);
  }
  return gathered;
}

}  // namespace dlfeed
