#include "formats/metadata.h"

#include <nlohmann/json.hpp>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "dlfeed/version.h"

namespace dlfeed::formats {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kFormatVersion = 1;

std::uint64_t checksum_in(const Json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

Json field_to_json(const Field& field) {
  Json json = {{"name", field.name}, {"kind", name_of(field.kind)}};
  if (field.kind == Kind::kArray) {
    json["dtype"] = name_of(field.dtype);
    json["shape"] = Json::array();
    for (const std::int64_t length : field.shape) json["shape"].push_back(length == kVaries ? Json() : Json(length));
  }
  return json;
}

Field field_from_json(const Json& json) {
  Field field = {.name = json.at("name").get<std::string>(), .kind = kind_named(json.at("kind").get<std::string>())};
  check_field_name(field.name);
  if (field.kind == Kind::kArray) {
    field.dtype = dtype_named(json.at("dtype").get<std::string>());
    for (const Json& length : json.at("shape")) {
      field.shape.push_back(length.is_null() ? kVaries : length.get<std::int64_t>());
    }
  }
  return field;
}

// A class is named after a folder, whose name need not be UTF-8. JSON has only a list of numbers for that.
Json class_to_json(const std::string& name) {
  return is_utf8(name) ? Json(name) : Json(std::vector<unsigned char>(name.begin(), name.end()));
}

std::string class_from_json(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string to_json(const Metadata& metadata) {
  Json json = {{"version", kFormatVersion},
               {"samples", metadata.samples},
               {"content", fmt::format("{:016x}", metadata.content)},
               {"fields", Json::array()},
               {"classes", Json::array()}};
  for (const Field& field : metadata.schema.fields) json["fields"].push_back(field_to_json(field));
  for (const std::string& name : metadata.schema.classes) json["classes"].push_back(class_to_json(name));
  if (const auto& shard = metadata.shard) {
    json["shard"] = {
        {"index", shard->index}, {"count", shard->count}, {"conversion", fmt::format("{:016x}", shard->conversion)}};
  }
  return json.dump();
}

std::string checksum_text(std::string_view json) { return fmt::format("{:016x}", checksum(bytes_of(json))); }

Metadata parse_metadata(std::string_view json_text, std::string_view stored_checksum, const Limits& limits) try {
  const Json json = Json::parse(json_text);
  // The version comes before the checksum, which a later format may make in another way.
  if (const auto stored = json.at("version").get<std::uint64_t>(); stored > kFormatVersion) {
    fail<SampleError>("It has format version {}, and dlfeed {} reads up to version {}. Upgrade dlfeed.", stored,
                      version(), kFormatVersion);
  }
  if (checksum_text(json_text) != stored_checksum) fail<SampleError>("Its metadata is damaged: the checksum is wrong.");
  if (json.at("fields").size() > limits.fields) {
    fail<SampleError>("It has {} fields, {}", json.at("fields").size(), over_limit("fields", limits.fields));
  }

  Metadata metadata = {.samples = json.at("samples").get<std::uint64_t>(), .content = checksum_in(json.at("content"))};
  for (const Json& field : json.at("fields")) metadata.schema.fields.push_back(field_from_json(field));
  for (const Json& name : json.at("classes")) metadata.schema.classes.push_back(class_from_json(name));
  if (json.contains("shard")) {
    const Json& shard = json.at("shard");
    metadata.shard = {shard.at("index").get<std::uint64_t>(), shard.at("count").get<std::uint64_t>(),
                      checksum_in(shard.at("conversion"))};
    if (metadata.shard->index >= metadata.shard->count) {
      fail<SampleError>("Its metadata is damaged: the shard's number is too high.");
    }
  }
  return metadata;
} catch (const Json::exception& error) {
  fail<SampleError>("Its metadata is damaged: {}.", error.what());
} catch (const ArgumentError& error) {
  fail<SampleError>("Its metadata is damaged: {}", error.what());
} catch (const std::logic_error&) {
  fail<SampleError>("Its metadata is damaged: a checksum in it is not hexadecimal.");
}

}  // namespace dlfeed::formats
