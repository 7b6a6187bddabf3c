#include "formats/metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/roles.h"
#include "core/text.h"
#include "dlfeed/version.h"

namespace dlfeed::formats {
namespace {

// Keeping the order of members takes quadratic time, so only writing does.
using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

// A dataset has the oldest version that can hold it.
constexpr std::uint64_t kFormatVersion = 2;
constexpr std::uint64_t kVersionWithoutTiles = 1;

// The most memory that a byte of text takes once it is parsed, as in a list of empty objects.
constexpr std::uint64_t kParsedBytes = 32;

/// Goes through the text and keeps nothing of it, to refuse what would take too much memory to parse.
class SizeCheck final : public nlohmann::json_sax<Json> {
 public:
  explicit SizeCheck(const Limits& limits) : limits_(limits) {}

  bool null() override { return add(); }
  bool boolean(bool /*value*/) override { return add(); }
  bool number_integer(std::int64_t /*value*/) override { return add(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return add(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return add(); }
  bool string(std::string& /*value*/) override { return add(); }
  bool binary(binary_t& /*value*/) override { return add(); }
  bool start_object(std::size_t /*size*/) override { return add() && enter(); }
  bool start_array(std::size_t /*size*/) override { return add() && enter(); }
  bool end_object() override { return depth_-- != 0; }
  bool end_array() override { return depth_-- != 0; }

  bool key(std::string& name) override {
    if (depth_ == 1) is_in_fields_ = name == "fields";
    return true;
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    fail<SampleError>("Its metadata is corrupt: {}.", error.what());
  }

 private:
  bool add() {
    if (depth_ == 2 && is_in_fields_ && ++fields_ > limits_.fields)
      fail<SampleError>("It has at least {} fields, {}", fields_, over_limit("fields", limits_.fields));
    return true;
  }

  bool enter() {
    const std::uint64_t most = widest(limits_, {}).depth;
    if (++depth_ > most) fail<SampleError>("Its metadata is nested {} deep, {}", depth_, over_limit("depth", most));
    return true;
  }

  const Limits& limits_;
  std::uint64_t depth_ = 0;
  std::uint64_t fields_ = 0;
  bool is_in_fields_ = false;
};

bool is_count(const Json& json) { return json.is_number_unsigned() && json.get<std::uint64_t>() >> 63 == 0; }

// A plain `get` would also convert a float, whatever its range.
std::uint64_t count_in(const Json& json, const char* name) {
  if (!is_count(json.at(name))) fail<ArgumentError>("'{}' is not a whole number in its range.", name);
  return json.at(name).get<std::uint64_t>();
}

std::uint64_t checksum_in(const Json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

OrderedJson field_to_json(const Field& field) {
  OrderedJson json = {{"name", field.name}, {"kind", name_of(field.kind)}};
  // A reader that knows no lists of text gives their JSON as text.
  if (field.kind == Kind::kTextList) json.update({{"kind", name_of(Kind::kText)}, {"list", true}});
  if (field.kind == Kind::kArray) {
    json["dtype"] = name_of(field.dtype);
    json["shape"] = OrderedJson::array();
    for (const std::int64_t length : field.shape)
      json["shape"].push_back(length == kVaries ? OrderedJson() : OrderedJson(length));
  }
  const Annotation& annotation = field.annotation;
  if (annotation.role != Role::kPlain) json["role"] = name_of(annotation.role);
  if (annotation.role == Role::kBoxes) json["box_format"] = name_of(annotation.box_format);
  if (annotation.is_per_box) json["per_box"] = true;
  if (field.follows_exif) json["follows_exif"] = true;
  return json;
}

Kind kind_named(std::string_view name) {
  for (const Kind kind : {Kind::kArray, Kind::kImage, Kind::kText, Kind::kBytes}) {
    if (name_of(kind) == name) return kind;
  }
  fail<ArgumentError>("there is no kind of field '{}'.", name);
}

Role role_named(std::string_view name) {
  for (const Role role : {Role::kPlain, Role::kImage, Role::kMask, Role::kBoxes, Role::kKeypoints}) {
    if (name_of(role) == name) return role;
  }
  fail<ArgumentError>("there is no role '{}'.", name);
}

Field field_from_json(const Json& json) {
  Field field = {.name = json.at("name").get<std::string>(), .kind = kind_named(json.at("kind").get<std::string>())};
  check_field_name(field.name);
  if (field.kind == Kind::kText && json.value("list", false)) field.kind = Kind::kTextList;
  if (field.kind == Kind::kArray) {
    field.dtype = dtype_named(json.at("dtype").get<std::string>());
    for (const Json& length : json.at("shape")) {
      if (!length.is_null() && !is_count(length)) fail<ArgumentError>("the shape of '{}' is wrong.", field.name);
      field.shape.push_back(length.is_null() ? kVaries : length.get<std::int64_t>());
    }
  }
  field.annotation = {role_named(json.value("role", "plain")), box_format_named(json.value("box_format", "xyxy")),
                      json.value("per_box", false)};
  field.follows_exif = json.value("follows_exif", false);
  return field;
}

// A class is named after a folder, whose name need not be UTF-8. JSON has only a list of numbers for that.
OrderedJson class_to_json(const std::string& name) {
  return is_utf8(name) ? OrderedJson(name) : OrderedJson(std::vector<unsigned char>(name.begin(), name.end()));
}

std::string class_from_json(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (!std::all_of(json.begin(), json.end(), is_count)) fail<ArgumentError>("the name of a class is wrong.");
  const auto bytes = json.get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string ConvertedDataset::key_at(std::uint64_t index, const IoContext& io) const try {
  thread_local Scratch scratch;
  scratch.reset();
  ReadContext context = {.index = index, .wanted = {}, .values = {}, .scratch = scratch, .io = io};
  return stored_key(context);
} catch (const SampleError& error) {
  fail<SampleError>("{}: {}", describe_sample(source().name, index, std::to_string(index)), error.what());
}

std::string to_json(const Metadata& metadata) {
  OrderedJson json = {{"version", metadata.has_tiles ? kFormatVersion : kVersionWithoutTiles},
                      {"samples", metadata.samples},
                      {"content", fmt::format("{:016x}", metadata.content)},
                      {"fields", OrderedJson::array()},
                      {"classes", OrderedJson::array()}};
  for (const Field& field : metadata.schema.fields) json["fields"].push_back(field_to_json(field));
  for (const std::string& name : metadata.schema.classes) json["classes"].push_back(class_to_json(name));
  if (metadata.seals != 0) json["seals"] = fmt::format("{:016x}", metadata.seals);
  if (const auto& shard = metadata.shard) {
    json["shard"] = {
        {"index", shard->index}, {"count", shard->count}, {"conversion", fmt::format("{:016x}", shard->conversion)}};
  }
  return json.dump();
}

std::string checksum_text(std::string_view json) { return fmt::format("{:016x}", checksum(bytes_of(json))); }

void check_metadata_size(std::uint64_t bytes, const Limits& limits) {
  check_opening_bytes("Parsing its metadata", bytes * kParsedBytes, limits);
}

Metadata parse_metadata(std::string_view json_text, std::string_view stored_checksum, const Limits& limits) try {
  SizeCheck check(limits);
  Json::sax_parse(json_text, &check);
  const Json json = Json::parse(json_text);
  // The version comes before the checksum, which a later format may make in another way.
  if (const auto stored = count_in(json, "version"); stored > kFormatVersion) {
    fail<SampleError>("It has format version {}, and dlfeed {} reads up to version {}. Upgrade dlfeed.", stored,
                      version(), kFormatVersion);
  }
  if (checksum_text(json_text) != stored_checksum) fail<SampleError>("Its metadata is corrupt: the checksum is wrong.");

  Metadata metadata = {.samples = count_in(json, "samples"), .content = checksum_in(json.at("content"))};
  for (const Json& field : json.at("fields")) metadata.schema.fields.push_back(field_from_json(field));
  for (const Json& name : json.at("classes")) metadata.schema.classes.push_back(class_from_json(name));
  metadata.schema = with_roles(std::move(metadata.schema), {});
  if (json.contains("seals")) metadata.seals = checksum_in(json.at("seals"));
  if (json.contains("shard")) {
    const Json& shard = json.at("shard");
    metadata.shard = {count_in(shard, "index"), count_in(shard, "count"), checksum_in(shard.at("conversion"))};
    if (metadata.shard->index >= metadata.shard->count) {
      fail<SampleError>("Its metadata is corrupt: the shard's number is too high.");
    }
  }
  return metadata;
} catch (const Json::exception& error) {
  fail<SampleError>("Its metadata is corrupt: {}.", error.what());
} catch (const ArgumentError& error) {
  fail<SampleError>("Its metadata is corrupt: {}", error.what());
} catch (const std::logic_error&) {
  fail<SampleError>("Its metadata is corrupt: a checksum in it is not hexadecimal.");
}

}  // namespace dlfeed::formats
