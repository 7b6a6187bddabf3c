#include "formats/folder/split_names.h"

#include <map>

#include "core/text.h"

namespace dlfeed::formats::folder {
namespace {

const std::map<std::string, std::string_view>& split_words() {
  static const std::map<std::string, std::string_view> kWords = {
      {"train", "train"},      {"training", "train"}, {"validation", "validation"},
      {"valid", "validation"}, {"val", "validation"}, {"dev", "validation"},
      {"test", "test"},        {"testing", "test"},   {"eval", "test"},
      {"evaluation", "test"}};
  return kWords;
}

}  // namespace

std::optional<ShardName> ShardName::of(std::string_view file_name) {
  const std::vector<std::string_view> words = split(file_name.substr(0, file_name.rfind('.')), "-");
  for (std::size_t i = 2; i + 1 < words.size(); ++i) {
    const std::optional<std::uint64_t> count = parse_number(words[i + 1]);
    if (words[i] == "of" && parse_number(words[i - 1]) && count) return ShardName{words[i - 2], *count};
  }
  return std::nullopt;
}

std::string split_of(std::string_view path) {
  const std::optional<ShardName> shard = ShardName::of(path.substr(path.rfind('/') + 1));
  // The hub names each shard after its split, which may be any word.
  const bool is_in_data = path.starts_with("data/") && path.rfind('/') == 4;
  const std::vector<std::string_view> words = split(path, "/-_. =0123456789");
  std::string found;
  for (const std::string_view word : words) {
    if (split_words().contains(ascii_lower(word))) found = word;
  }
  return shard && (is_in_data || (!found.empty() && shard->prefix.find(found) != std::string_view::npos))
             ? std::string(shard->prefix)
             : found;
}

std::string usual_split_name(std::string_view word) {
  const auto found = split_words().find(ascii_lower(word));
  return std::string(found != split_words().end() ? found->second : word);
}

}  // namespace dlfeed::formats::folder
