#include "formats/zarr/hierarchy.h"

#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/candidates.h"
#include "formats/zarr/format.h"

namespace dlfeed::formats::zarr {
namespace {

/// Python writes NaN and Infinity bare, which is not JSON. This writes them as the strings that Zarr has for them.
class StrictWriter : public rapidjson::Writer<rapidjson::StringBuffer> {
 public:
  using Writer::Writer;

  // NOLINTNEXTLINE(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON calls it by
  // this name.
  bool RawNumber(const char* letters, rapidjson::SizeType length, bool /*copy*/) {
    const double number = parse_as<double>({letters, length}).value_or(0);
    if (std::isfinite(number)) return RawValue(letters, length, rapidjson::kNumberType);
    return String(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
  }
};

/// Discarded if it is not JSON.
Json parse_json(const std::string& text) {
  rapidjson::StringStream input(text.c_str());
  rapidjson::StringBuffer strict;
  StrictWriter writer(strict);
  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  const bool is_sound = !rapidjson::Reader().Parse<kFlags>(input, writer).IsError();
  return Json::parse(is_sound ? strict.GetString() : "", nullptr, /*allow_exceptions=*/false);
}

bool is_array(const Json& node) { return node.is_object() && node.contains("shape"); }

std::string path_in(const std::string& group, std::string_view name) {
  return (group.empty() ? "" : group + "/").append(name);
}

}  // namespace

Hierarchy::Hierarchy(const Source& source) : source_(source) {
  for (const std::string_view name : kMetadataFiles) {
    root_file_ = source.path / name;
    is_version_3_ = name == kMetadataFiles[0];
    nodes_[""] = read_json(root_file_);
    if (!nodes_[""].is_null()) break;
  }
  if (nodes_[""].is_null()) fail<SampleError>("It has no metadata of Zarr's.");
  read_consolidated();
}

Json Hierarchy::read_json(const std::filesystem::path& path) const {
  // The parsed form takes this many times the text, at worst.
  constexpr std::uint64_t kGrowth = 16;
  source_.note_entry();
  if (source_.file_system->stat(path).type != FileType::kFile) return {};
  const FilePtr file = source_.file_system->open(path);
  check_opening_bytes("Its metadata", file->size() * kGrowth, source_.limits);
  Json json = parse_json(file->read_text({0, file->size()}));
  if (!json.is_object()) fail<SampleError>("{} is truncated or corrupt: it is not a JSON object.", path.string());
  return json;
}

void Hierarchy::read_consolidated() {
  if (is_array(nodes_[""])) return;
  Json consolidated =
      is_version_3_ ? std::move(nodes_[""]["consolidated_metadata"]) : read_json(source_.path / ".zmetadata");
  if (!consolidated.is_object() || !consolidated["metadata"].is_object()) return;
  is_consolidated_ = true;
  for (auto& [name, node] : consolidated["metadata"].get_ref<Json::object_t&>()) {
    if (is_version_3_ || last_name(name) == ".zarray")
      nodes_.emplace(is_version_3_ ? name : std::string(group_of(name)), std::move(node));
  }
}

const Json& Hierarchy::node_at(const std::string& path) {
  const auto [found, is_new] = nodes_.try_emplace(path);
  Json& node = found->second;
  if (!is_new || is_consolidated_) return node;
  node = read_json(source_.path / path / (is_version_3_ ? "zarr.json" : ".zarray"));
  if (node.is_null() && !is_version_3_) node = read_json(source_.path / path / ".zgroup");
  return node;
}

const Json* Hierarchy::array_at(const std::string& path) {
  const Json& node = node_at(path);
  return is_array(node) ? &node : nullptr;
}

void Hierarchy::walk(const std::string& group, std::uint64_t depth) {
  const Json& node = node_at(group);
  if (node.is_null() || is_array(node)) return;
  if (depth > source_.limits.depth)
    fail<SampleError>("'{}' lies {} groups deep, {}", group, depth, over_limit("depth", source_.limits.depth));
  std::vector<std::string> members;
  source_.file_system->list(source_.path / group, [&](std::string_view name, FileType type) {
    if (type == FileType::kFolder) members.push_back(path_in(group, name));
    return true;
  });
  for (const std::string& member : members) walk(member, depth + 1);
}

std::vector<std::string> Hierarchy::arrays_in(const std::string& group) {
  if (!is_consolidated_) walk(group, 0);
  std::vector<std::string> paths;
  for (const auto& [path, node] : nodes_) {
    if (is_array(node) && path.starts_with(path_in(group, ""))) paths.push_back(path);
  }
  return paths;
}

}  // namespace dlfeed::formats::zarr
