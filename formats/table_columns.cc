#include "formats/table_columns.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/listed_files.h"

namespace dlfeed::formats {
namespace {

/// What Hugging Face's datasets says of a column: a type such as "Image" or "ClassLabel", and the classes' names.
struct Feature {
  std::string type;
  std::vector<std::string> classes;
};

using Features = std::map<std::string, Feature>;

void add_features(const nlohmann::json& json, const std::string& name, std::uint64_t levels_left, Features& features) {
  if (levels_left == 0 || !json.is_structured() || json.empty()) return;
  if (json.is_array()) return add_features(json[0], name, levels_left - 1, features);
  if (!json.contains("_type") || !json["_type"].is_string()) {
    for (const auto& [member, inner] : json.items())
      add_features(inner, tables::member_name(name, member), levels_left - 1, features);
  } else if (json.contains("feature")) {
    add_features(json["feature"], name, levels_left - 1, features);
  } else {
    features[name] = {json["_type"], json.value("names", std::vector<std::string>())};
  }
}

Features parse_features(std::string_view text, const Limits& limits) try {
  Features features;
  if (text.empty()) return features;
  check_opening_bytes("Its description of the columns", text.size() * sizeof(nlohmann::json), limits);
  const auto json = nlohmann::json::parse(text);
  const nlohmann::json::json_pointer place("/info/features");
  if (json.contains(place)) add_features(json[place], "", Limits().depth, features);
  return features;
} catch (const nlohmann::json::exception&) {
  fail<SampleError>("Its description of the columns, from Hugging Face's datasets, is corrupt.");
}

/// A field that the table could give.
struct Offer {
  Field field;
  std::size_t position;
  std::string obstacle;
  /// For a struct of `bytes` and `path`, the column of its paths, if that can be read.
  std::optional<std::size_t> path_position{};
  bool is_struct_of_file = false;
  /// False for one that is given only where it is asked for.
  bool is_default = true;
};

/// Makes a field of each struct that has `bytes` and `path` and no other member. Those are images, unless their feature
/// is another kind of file, such as audio.
void add_structs_of_files(std::vector<Offer>& offers, const Features& features) {
  const auto has_name = [&](std::size_t i, const std::string& name) {
    return i < offers.size() && offers[i].field.name == name;
  };
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (!offers[i].field.name.ends_with("/bytes") || offers[i].field.kind != Kind::kBytes) continue;
    const std::string name = offers[i].field.name.substr(0, offers[i].field.name.rfind('/'));
    const std::size_t path = has_name(i + 1, name + "/path") ? i + 1 : i - 1;
    const auto is_member = [&](const Offer& each) { return each.field.name.starts_with(name + "/"); };
    if (!has_name(path, name + "/path") || std::ranges::count_if(offers, is_member) != 2) continue;
    const bool is_image = !features.contains(name) || features.at(name).type == "Image";
    Offer file = offers[i];
    file.field = {name, is_image ? Kind::kImage : Kind::kBytes};
    file.is_struct_of_file = true;
    if (offers[path].obstacle.empty() && offers[path].field.kind == Kind::kText)
      file.path_position = offers[path].position;
    offers[i].is_default = offers[path].is_default = false;
    offers.insert(offers.begin() + std::min(i++, path), std::move(file));
  }
}

std::vector<Offer> offers_of(std::span<const tables::ColumnType> all, const Features& features) {
  std::vector<Offer> offers;
  std::set<std::string_view> names;
  for (const tables::ColumnType& type : all) {
    Offer& offer = offers.emplace_back(Offer{type.field, offers.size(), type.obstacle});
    if (!names.insert(type.field.name).second) offer.obstacle = "an earlier column has the same name";
    // The index of a data frame, where that has no name.
    if (type.field.name.starts_with("__index_level_")) offer.is_default = false;
  }
  add_structs_of_files(offers, features);
  return offers;
}

std::string why_not_a_field(const Offer& offer) try {
  if (offer.obstacle.empty()) check_field_name(offer.field.name);
  return offer.obstacle;
} catch (const ArgumentError&) {
  return "no field may have that name; `fields` can give it another";
}

std::vector<const Offer*> default_offers(const std::vector<Offer>& offers, const Source& source, Warnings& warnings) {
  constexpr std::size_t kMostNamed = 20;
  std::vector<const Offer*> chosen;
  std::size_t left_out = 0;
  std::string reasons;
  for (const Offer& offer : offers) {
    if (!offer.is_default) continue;
    const std::string reason = why_not_a_field(offer);
    if (reason.empty()) chosen.push_back(&offer);
    if (!reason.empty() && ++left_out <= kMostNamed)
      reasons += fmt::format("\n  '{}': {}", printable(offer.field.name), reason);
  }
  if (chosen.empty()) fail<SampleError>("It has no column that can be read.{}", reasons);
  if (left_out != 0) warnings.add("{} has {} column(s) that are left out:{}", source.name, left_out, reasons);
  return chosen;
}

/// Null for a name that only a column of paths could take, once its files are found.
const Offer* offer_named(const std::string& name, const std::vector<Offer>& offers, const Source& source) {
  const auto name_of_offer = [](const Offer& offer) -> const std::string& { return offer.field.name; };
  if (const auto found = std::ranges::find(offers, name, name_of_offer); found != offers.end()) return &*found;
  const auto could_take_name = [&](const Offer& offer) { return could_list_files_as(offer.field, name); };
  if (std::ranges::any_of(offers, could_take_name)) return nullptr;
  fail<ArgumentError>("{}: there is no column '{}'. The columns are {}.", source.name, name,
                      quoted_list(offers, name_of_offer));
}

std::vector<const Offer*> asked_offers(const std::vector<Offer>& offers, const Source& source) {
  std::set<const Offer*> chosen;
  for (const std::string& name : source.stored_names()) {
    const Offer* const named = offer_named(name, offers, source);
    if (named != nullptr && !named->obstacle.empty())
      fail<ArgumentError>("{}: the column '{}' cannot be read: {}.", source.name, name, named->obstacle);
    for (const Offer& offer : offers) {
      if (named != nullptr ? &offer == named : offer.obstacle.empty() && could_list_files_as(offer.field, name))
        chosen.insert(&offer);
    }
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace

ChosenColumns::ChosenColumns(std::span<const tables::ColumnType> all, std::string_view features_text,
                             const Source& source, Warnings& warnings) {
  const Features features = parse_features(features_text, source.limits);
  const std::vector<Offer> offers = offers_of(all, features);
  const std::vector<const Offer*> chosen =
      source.fields.empty() ? default_offers(offers, source, warnings) : asked_offers(offers, source);
  std::vector<std::string> with_classes;
  for (const Offer* offer : chosen) {
    const std::string& name = offer->field.name;
    schema.fields.push_back(offer->field);
    positions.push_back(offer->position);
    if (offer->field.kind == Kind::kBytes && offer->is_default && !offer->is_struct_of_file)
      possible_images.push_back(name);
    if (!features.contains(name) || features.at(name).classes.empty() || !is_integer_array(offer->field)) continue;
    const auto renames_to_label = [&](const FieldChoice& choice) {
      return choice.stored == name && choice.name == "label";
    };
    const bool is_label = name == "label" || std::ranges::any_of(source.fields, renames_to_label);
    with_classes.insert(is_label ? with_classes.begin() : with_classes.end(), name);
  }
  for (std::size_t field = 0; field < chosen.size(); ++field) {
    if (!chosen[field]->path_position) continue;
    paths[field] = positions.size();
    positions.push_back(*chosen[field]->path_position);
  }
  for (const auto& [name, kind] : source.kinds) {
    if (offer_named(name, offers, source) == nullptr || schema.find(name)) kinds[name] = kind;
  }
  if (with_classes.empty()) return;
  class_field = with_classes[0];
  schema.classes = features.at(class_field).classes;
  if (with_classes.size() > 1 && source.fields.empty()) {
    warnings.add("{}: `classes` names those of '{}'. For those of '{}', make that the label with `fields`.",
                 source.name, class_field, with_classes[1]);
  }
}

}  // namespace dlfeed::formats
