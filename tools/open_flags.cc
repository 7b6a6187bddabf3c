#include "tools/open_flags.h"

#include <algorithm>
#include <functional>

#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"

namespace dlfeed::tools {
namespace {

/// The flag may be given several times.
void add_flag(CLI::App& app, const std::string& name, const std::string& placeholder, const std::string& help,
              const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const std::vector<std::string>& values) { std::ranges::for_each(values, take); };
  app.add_option_function<std::vector<std::string>>(name, take_all, help)
      ->option_text(placeholder)
      ->allow_extra_args(false);
}

/// What comes before and after the first `=`. Without one, both are the whole text.
std::pair<std::string, std::string> split_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

bool parse_yes_or_no(std::string_view flag, std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "yes" || word == "true") return true;
  if (word == "no" || word == "false" || word == "none") return false;
  fail<ArgumentError>("{} takes yes or no, but got '{}'.", flag, text);
}

char parse_separator(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1) fail<ArgumentError>("--separator takes one character or the word tab, but got '{}'.", text);
  return text[0];
}

void set_limit(Limits& limits, std::string_view text) {
  const auto [name, number] = split_assignment(text);
  const std::optional<std::uint64_t> value = parse_number(number);
  if (!value || name == text)
    fail<ArgumentError>("--limit takes a name and a whole number, as in pixels=500000000, but got '{}'.", text);
  limits.set(name, *value);
}

void add_kinds(OpenOptions& options, std::string_view text) {
  for (const std::string_view each : split(text, ",")) {
    const auto [name, kind] = split_assignment(each);
    if (name == each) fail<ArgumentError>("--kinds takes a field and a kind, as in label=classes, but got '{}'.", each);
    options.kinds[name] = field_kind_named(kind);
  }
}

void add_role_flags(CLI::App& app, Roles& roles) {
  add_flag(app, "--boxes", "FIELD=FORMAT", "It holds boxes in pixels, as xyxy, xywh or\ncxcywh",
           [&roles](const std::string& text) {
             const auto [name, format] = split_assignment(text);
             if (name == text)
               fail<ArgumentError>("--boxes takes a field and a format, as in bbox=xywh, but got '{}'.", text);
             roles.boxes[name] = box_format_named(format);
           });
  const auto add_list = [&](const char* flag, const char* help, std::vector<std::string>& names) {
    add_flag(app, flag, "FIELD,...", help, [&names](const std::string& text) {
      for (const std::string_view name : split(text, ",")) names.emplace_back(name);
    });
  };
  add_list("--keypoints", "They hold keypoints in pixels", roles.keypoints);
  add_list("--masks", "They hold masks", roles.masks);
  add_list("--per-box", "They have a row for each box", roles.per_box);
}

void add_storage_options(StorageOptions& options, std::string_view text) {
  constexpr std::string_view kHeader = "headers.";
  // A header's value may hold commas.
  for (const std::string_view each : text.starts_with(kHeader) ? std::vector{text} : split(text, ",")) {
    const auto [name, value] = split_assignment(each);
    const bool has_value = name != each;
    if (name == "anon") {
      options.anon = !has_value || parse_yes_or_no("anon", value);
    } else if (has_value && name.starts_with(kHeader)) {
      options.headers[name.substr(kHeader.size())] = value;
    } else if (has_value && (name == "endpoint_url" || name == "region" || name == "profile")) {
      (name == "region" ? options.region : name == "profile" ? options.profile : options.endpoint_url) = value;
    } else {
      // It is not quoted, because it may be a secret.
      fail<ArgumentError>("--storage-options takes endpoint_url=, region=, profile=, anon and headers.NAME=.");
    }
  }
}

}  // namespace

void add_open_flags(CLI::App& app, OpenOptions& options) {
  add_flag(app, "--field", "NEW=STORED", "Read only the fields given, under new names",
           [&options](const std::string& text) {
             auto [name, stored] = split_assignment(text);
             options.fields.emplace_back(std::move(name), std::move(stored));
           });
  add_flag(app, "--kinds", "FIELD=KIND,...", "Read a field as image, array, text, bytes,\npath, class or classes",
           [&options](const std::string& text) { add_kinds(options, text); });
  add_role_flags(app, options.roles);
  add_flag(app, "--classes", "NAME,...", "The class list [the sorted names]", [&options](const std::string& text) {
    for (const std::string_view name : split(text, ",")) options.classes.emplace_back(name);
  });
  app.add_option("--layout", options.layout,
                 "For LMDB that others wrote: caffe, ocr,\nstylegan, images or bytes [by the content].\nFor YOLO: "
                 "segment or pose. For COCO: upright")
      ->option_text("NAME");
  add_flag(app, "--limit", "NAME=VALUE", "Set pixels, sample_bytes, scans, fields, depth\nor line_bytes",
           [&options](const std::string& text) { set_limit(options.limits, text); });

  add_flag(app, "--split", "NAME", "Of a folder that has several, such as train",
           [&options](const std::string& text) { options.split = text; });
  add_flag(app, "--dtype", "NAME", "Of files of raw numbers, such as uint16",
           [&options](const std::string& text) { options.dtype = dtype_named(text); });
  add_flag(app, "--root", "FOLDER", "Where a manifest's files are [found]",
           [&options](const std::string& text) { options.root = text; });
  app.add_option("--suffix", options.suffix, "What a manifest's ids lack, as .jpg [found]")->option_text("TEXT");
  add_flag(app, "--separator", "CHAR|tab", "Between a manifest's cells [found]",
           [&options](const std::string& text) { options.separator = parse_separator(text); });
  add_flag(app, "--quoting", "yes|no", "Whether a manifest quotes cells as CSV does\n[where that is well formed]",
           [&options](const std::string& text) { options.quoting = parse_yes_or_no("--quoting", text); });
  app.add_option("--encoding", options.encoding, "A manifest's, as iconv names it [UTF-8]")->option_text("NAME");
  add_flag(app, "--header", "yes|no", "Whether a manifest has one [found]",
           [&options](const std::string& text) { options.header = parse_yes_or_no("--header", text); });

  add_flag(app, "--storage-options", "NAME=VALUE",
           "endpoint_url, region, profile or anon for S3;\nheaders.NAME for HTTP",
           [&options](const std::string& text) { add_storage_options(options.storage_options, text); });
  add_flag(app, "--index-dir", "FOLDER", "Where the sources' indexes are [beside them]",
           [&options](const std::string& text) { options.index_dir = text; });
  add_flag(app, "--cache-dir", "FOLDER", "Keep what is read in this local folder",
           [&options](const std::string& text) { options.cache_dir = text; });
}

}  // namespace dlfeed::tools
