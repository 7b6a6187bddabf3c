#include "formats/lmdb/foreign_layouts.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/lmdb/caffe.h"

namespace dlfeed::formats::lmdb {
namespace {

struct Input {
  const Entries& entries;
  const Source& source;
  /// The user has named the layout, so it need not look like one.
  bool is_forced;
};

/// Whether `test` holds for most of a few values, so that one bad sample does not change the layout.
template <typename Test>
bool holds_for_most(std::span<const Extent> values, const Source& source, Test test) {
  constexpr std::size_t kTried = 5;
  Scratch scratch;
  const std::size_t tried = std::min(values.size(), kTried);
  std::size_t passed = 0;
  for (std::size_t i = 0; i < tried; ++i, scratch.reset()) {
    const Extent value = values[i * (values.size() - 1) / std::max<std::size_t>(tried - 1, 1)];
    if (value.size <= std::max(source.limits.sample_bytes, Limits().sample_bytes) &&
        test(source.file->read(value, scratch), scratch))
      ++passed;
  }
  return passed > 0 && 2 * passed >= tried;
}

/// The decimal number that `key` holds, where there is such a key.
std::optional<std::uint64_t> count_under(std::string_view key, const Input& input) {
  constexpr std::size_t kLongest = 32;
  for (std::size_t entry = 0; entry < input.entries.keys.size(); ++entry) {
    const Extent value = input.entries.values[entry];
    if (input.entries.keys[entry] == key && value.size <= kLongest)
      return parse_number(input.source.file->read_text(value));
  }
  return std::nullopt;
}

std::vector<std::size_t> unused_entries(const std::vector<bool>& is_used, const Entries& entries) {
  std::vector<std::size_t> unused;
  for (std::size_t entry = 0; entry < is_used.size(); ++entry) {
    if (!is_used[entry] && !is_metadata_key(entries.keys[entry])) unused.push_back(entry);
  }
  return unused;
}

constexpr std::size_t kNoEntry = std::numeric_limits<std::size_t>::max();

/// For each prefix of keys such as "image-000000001", each sample's entry.
using EntriesByPrefix = std::map<std::string, std::vector<std::size_t>>;

/// The samples' numbers begin at `first`.
EntriesByPrefix by_prefix(const Input& input, std::string_view count_key, std::uint64_t first) {
  const std::optional<std::uint64_t> count = count_under(count_key, input);
  std::map<std::string_view, std::vector<std::pair<std::uint64_t, std::size_t>>> found;
  for (std::size_t entry = 0; count && entry < input.entries.keys.size(); ++entry) {
    const std::string_view key = input.entries.keys[entry];
    const std::size_t dash = key.rfind('-');
    const auto number = dash == std::string_view::npos ? std::nullopt : parse_number(key.substr(dash + 1));
    if (number && *number - first < *count) found[key.substr(0, dash)].emplace_back(*number - first, entry);
  }
  EntriesByPrefix prefixes;
  for (const auto& [prefix, entries] : found) {
    // This also keeps a wrong count from taking memory.
    if (entries.size() < divide_up<std::uint64_t>(*count, 2)) continue;
    std::vector<std::size_t>& column = prefixes[std::string(prefix)] = std::vector(*count, kNoEntry);
    for (const auto& [index, entry] : entries) column[index] = entry;
  }
  return prefixes;
}

std::vector<Extent> values_of(const std::vector<std::size_t>& entries, const Input& input) {
  std::vector<Extent> values(entries.size());
  std::ranges::transform(entries, values.begin(),
                         [&](std::size_t entry) { return entry == kNoEntry ? kNoValue : input.entries.values[entry]; });
  return values;
}

/// Makes columns of the layout's own `fields`, and of any other prefix that the user asks for.
Table table_of_prefixes(const EntriesByPrefix& prefixes, const std::vector<Field>& fields, const Input& input) {
  Table table;
  for (const Field& field : fields) table.columns.push_back({field, values_of(prefixes.at(field.name), input)});
  std::vector<bool> is_known(input.entries.keys.size());
  for (const auto& [prefix, entries] : prefixes) {
    for (const std::size_t entry : entries) {
      if (entry != kNoEntry) is_known[entry] = true;
    }
    if (std::ranges::count(fields, prefix, &Field::name) != 0) continue;
    if (!input.source.asks_for(prefix)) {
      table.more_fields.push_back(prefix);
      continue;
    }
    std::vector<Extent> values = values_of(entries, input);
    const auto is_text = [](Bytes stored, Scratch& /*scratch*/) {
      return printable(text_of(stored)) == text_of(stored);
    };
    const Kind kind = holds_images(values, input.source)              ? Kind::kImage
                      : holds_for_most(values, input.source, is_text) ? Kind::kText
                                                                      : Kind::kBytes;
    table.columns.push_back({{prefix, kind}, std::move(values)});
  }
  table.unused = unused_entries(is_known, input.entries);
  return table;
}

void check_field_count(std::size_t fields, std::string_view what, const Limits& limits) {
  if (fields > limits.fields) fail<SampleError>("It has {} {}, {}", fields, what, over_limit("fields", limits.fields));
}

std::optional<Table> ocr(const Input& input) {
  const EntriesByPrefix prefixes = by_prefix(input, "num-samples", 1);
  check_field_count(prefixes.size(), "kinds of keys", input.source.limits);
  std::vector<Field> fields;
  // Sets for super-resolution have `image_hr` and `image_lr` in place of `image`.
  const bool has_image = prefixes.contains("image");
  for (const auto& [prefix, entries] : prefixes) {
    if (has_image
            ? prefix == "image"
            : prefixes.contains("label") && prefix != "label" && holds_images(values_of(entries, input), input.source))
      fields.push_back({prefix, Kind::kImage});
  }
  if (prefixes.contains("label")) fields.push_back({"label", Kind::kText});
  if (fields.empty()) return std::nullopt;
  Table table = table_of_prefixes(prefixes, fields, input);
  for (std::size_t i = 0; i < table.columns[0].values.size(); ++i)
    table.keys.push_back(fmt::format("{}-{:09}", fields[0].name, i + 1));
  return table;
}

std::optional<Table> stylegan(const Input& input) {
  const EntriesByPrefix prefixes = by_prefix(input, "length", 0);
  std::vector<Field> fields;
  for (const auto& [size, entries] : prefixes) {
    if (parse_number(size)) fields.push_back({size, Kind::kImage});
  }
  if (fields.empty()) return std::nullopt;
  check_field_count(prefixes.size(), "sizes of image", input.source.limits);
  std::ranges::sort(fields, {}, [](const Field& field) { return parse_number(field.name); });
  Table table = table_of_prefixes(prefixes, fields, input);
  for (std::size_t i = 0; i < table.columns[0].values.size(); ++i) table.keys.push_back(std::to_string(i));
  return table;
}

Value decode_datum(Bytes stored, const Field& field, Scratch& scratch) {
  const std::optional<Datum> datum = Datum::parse(stored, scratch);
  if (!datum) fail<SampleError>("It is not a Caffe Datum.");
  if (field.name == "label") return Value::scalar(datum->label, scratch);
  if (field.kind == Kind::kArray && !datum->has_pixels()) {
    fail<SampleError>("The Datum does not hold the {}x{}x{} numbers that it claims.", datum->channels, datum->height,
                      datum->width);
  }
  const Value value = datum->has_pixels() ? datum->pixels(scratch) : Value::image(datum->data);
  if (!holds(field, value)) fail<SampleError>("The Datum holds {}, and the others {}.", type_of(value), type_of(field));
  return value;
}

std::optional<Table> caffe(const Input& input) {
  const std::vector<Extent>& values = input.entries.values;
  std::optional<Field> image;
  const bool fits_layout = holds_for_most(values, input.source, [&](Bytes stored, Scratch& scratch) {
    const std::optional<Datum> datum = Datum::parse(stored, scratch);
    if (!datum || !(datum->has_pixels() || input.source.is_image(datum->data))) return false;
    const Field field = datum->has_pixels() ? field_of("image", datum->pixels(scratch)) : Field{"image", Kind::kImage};
    if (!image) image = field;
    if (same_type(*image, field)) widen(*image, field.shape);
    return true;
  });
  if (!image || !(fits_layout || input.is_forced)) return std::nullopt;
  // Records of one shape differ only by their labels.
  constexpr std::uint64_t kLongestLabel = 11;
  const auto [shortest, longest] = std::ranges::minmax(values, {}, &Extent::size);
  if (image->kind == Kind::kArray && longest.size - shortest.size > kLongestLabel)
    image->shape[0] = image->shape[1] = kVaries;
  return Table{
      input.entries.keys,
      {{*image, values, decode_datum}, {Field{.name = "label", .dtype = DType::kInt64}, values, decode_datum}}};
}

/// The entries that are samples, in their order, for a layout with one value in each.
std::vector<std::size_t> samples_among(const Input& input) {
  constexpr std::size_t kMostMetadata = 16;
  std::vector<std::size_t> all;
  std::vector<std::pair<std::uint64_t, std::size_t>> numbered;
  std::vector<Extent> named;
  for (std::size_t entry = 0; entry < input.entries.keys.size(); ++entry) {
    const std::string_view key = input.entries.keys[entry];
    if (key == "__keys__" || key == "__len__") continue;
    all.push_back(entry);
    if (const auto number = parse_number(key)) {
      numbered.emplace_back(*number, entry);
    } else {
      named.push_back(input.entries.values[entry]);
    }
  }
  std::ranges::sort(numbered);
  const auto is_gap = [](const auto& a, const auto& b) { return a.first + 1 != b.first; };
  if (numbered.empty() || std::ranges::adjacent_find(numbered, is_gap) != numbered.end()) return all;
  // One number among names is no run, and an image is no metadata.
  const bool are_few = named.size() <= kMostMetadata && (numbered[0].first <= 1 || named.size() < numbered.size());
  if (!are_few || holds_images(named, input.source)) return all;
  all.resize(numbered.size());
  std::ranges::transform(numbered, all.begin(), [](const auto& each) { return each.second; });
  return all;
}

Table one_value_each(const Input& input, Field field) {
  Table table = {{}, {{std::move(field)}}};
  std::vector<bool> is_sample(input.entries.keys.size());
  for (const std::size_t entry : samples_among(input)) {
    table.keys.push_back(input.entries.keys[entry]);
    table.columns[0].values.push_back(input.entries.values[entry]);
    is_sample[entry] = true;
  }
  table.unused = unused_entries(is_sample, input.entries);
  return table;
}

std::optional<Table> images(const Input& input) {
  Table table = one_value_each(input, {"image", Kind::kImage});
  if (!input.is_forced && !holds_images(table.columns[0].values, input.source)) return std::nullopt;
  return table;
}

std::optional<Table> bytes(const Input& input) { return one_value_each(input, {"value", Kind::kBytes}); }

struct Layout {
  std::string_view name;
  std::optional<Table> (*arrange)(const Input& input);
  std::string_view needs;
};

// The first that fits is taken.
constexpr std::array<Layout, 5> kLayouts = {{
    {"ocr", ocr, "the key 'num-samples', and that many such as 'image-000000001'"},
    {"stylegan", stylegan, "the key 'length', and that many such as '256-00000'"},
    {"caffe", caffe, "values that are Caffe's Datum"},
    {"images", images, ""},
    {"bytes", bytes, ""},
}};

}  // namespace

bool is_metadata_key(std::string_view key) {
  constexpr std::array<std::string_view, 12> kKeys = {"length",      "len",         "size", "count",
                                                      "num-samples", "num_samples", "keys", "meta",
                                                      "metadata",    "meta_info",   "info", "version"};
  const std::size_t begin = std::min(key.find_first_not_of('_'), key.size());
  return std::ranges::count(kKeys, key.substr(begin, key.find_last_not_of('_') + 1 - begin)) != 0;
}

bool holds_images(std::span<const Extent> values, const Source& source) {
  return holds_for_most(values, source, [&](Bytes stored, Scratch& /*scratch*/) { return source.is_image(stored); });
}

Table arrange(const Entries& entries, const Source& source) {
  const Input input = {entries, source, !source.layout.empty()};
  for (const Layout& layout : kLayouts) {
    if (input.is_forced && layout.name != source.layout) continue;
    if (std::optional<Table> table = layout.arrange(input)) {
      table->layout = layout.name;
      return std::move(*table);
    }
    if (input.is_forced)
      fail<SampleError>("It does not have the layout '{}', which needs {}.", layout.name, layout.needs);
  }
  fail<ArgumentError>("There is no layout '{}'. The layouts are {}.", source.layout,
                      quoted_list(kLayouts, [](const Layout& layout) { return layout.name; }));
}

}  // namespace dlfeed::formats::lmdb
