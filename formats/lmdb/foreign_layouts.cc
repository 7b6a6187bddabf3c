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
  const io::File& file;
  const Source& source;
  /// The user has named the layout, so it need not look like one.
  bool is_forced;
};

/// Whether `test` holds for most of a few values, so that one bad sample does not change the layout.
template <typename Test>
bool holds_for_most(std::span<const io::Extent> values, const io::File& file, const Limits& limits, Test test) {
  constexpr std::size_t kTried = 5;
  Scratch scratch;
  const std::size_t tried = std::min(values.size(), kTried);
  std::size_t passed = 0;
  for (std::size_t i = 0; i < tried; ++i, scratch.reset()) {
    const io::Extent value = values[i * (values.size() - 1) / std::max<std::size_t>(tried - 1, 1)];
    if (value.size <= std::max(limits.sample_bytes, Limits().sample_bytes) && test(file.read(value, scratch), scratch))
      ++passed;
  }
  return passed > 0 && 2 * passed >= tried;
}

/// The decimal number that `key` holds, where there is such a key.
std::optional<std::uint64_t> count_under(std::string_view key, const Input& input) {
  constexpr std::size_t kLongest = 32;
  for (std::size_t entry = 0; entry < input.entries.keys.size(); ++entry) {
    const io::Extent value = input.entries.values[entry];
    if (input.entries.keys[entry] == key && value.size <= kLongest) return parse_number(input.file.read_text(value));
  }
  return std::nullopt;
}

/// For keys such as "image-000000001": each prefix's values, by their numbers less `first`.
std::map<std::string, std::vector<io::Extent>> by_prefix(const Input& input, std::string_view count_key,
                                                         std::uint64_t first) {
  const std::optional<std::uint64_t> count = count_under(count_key, input);
  std::map<std::string_view, std::vector<std::pair<std::uint64_t, io::Extent>>> found;
  for (std::size_t entry = 0; count && entry < input.entries.keys.size(); ++entry) {
    const std::string_view key = input.entries.keys[entry];
    const std::size_t dash = key.rfind('-');
    const auto number = dash == std::string_view::npos ? std::nullopt : parse_number(key.substr(dash + 1));
    if (number && *number - first < *count)
      found[key.substr(0, dash)].emplace_back(*number - first, input.entries.values[entry]);
  }
  std::map<std::string, std::vector<io::Extent>> columns;
  for (const auto& [prefix, values] : found) {
    // This also keeps a wrong count from taking memory.
    if (values.size() < divide_up<std::uint64_t>(*count, 2)) continue;
    std::vector<io::Extent>& column = columns[std::string(prefix)] = std::vector(*count, kNoValue);
    for (const auto& [index, value] : values) column[index] = value;
  }
  return columns;
}

std::optional<Table> ocr(const Input& input) {
  auto found = by_prefix(input, "num-samples", 1);
  Table table;
  for (const Field& field : {Field{"image", Kind::kImage}, Field{"label", Kind::kText}}) {
    if (found.contains(field.name)) table.columns.push_back({field, std::move(found[field.name])});
  }
  if (table.columns.empty()) return std::nullopt;
  for (std::size_t i = 0; i < table.columns[0].values.size(); ++i)
    table.keys.push_back(fmt::format("{}-{:09}", table.columns[0].field.name, i + 1));
  return table;
}

std::optional<Table> stylegan(const Input& input) {
  Table table;
  for (auto& [size, values] : by_prefix(input, "length", 0)) {
    if (parse_number(size)) table.columns.push_back({{size, Kind::kImage}, std::move(values)});
  }
  if (table.columns.empty()) return std::nullopt;
  if (const std::uint64_t most = input.source.limits.fields; table.columns.size() > most)
    fail<SampleError>("It has {} sizes of image, {}", table.columns.size(), over_limit("fields", most));
  std::ranges::sort(table.columns, {}, [](const Column& column) { return parse_number(column.field.name); });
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
  const std::vector<io::Extent>& values = input.entries.values;
  std::optional<Field> image;
  const bool fits_layout = holds_for_most(values, input.file, input.source.limits, [&](Bytes stored, Scratch& scratch) {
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
  const auto [shortest, longest] = std::ranges::minmax(values, {}, &io::Extent::size);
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
  std::vector<io::Extent> named;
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
  if (!are_few || holds_images(named, input.file, input.source)) return all;
  all.resize(numbered.size());
  std::ranges::transform(numbered, all.begin(), [](const auto& each) { return each.second; });
  return all;
}

Table one_value_each(const Input& input, Field field) {
  Table table = {{}, {{std::move(field)}}};
  for (const std::size_t entry : samples_among(input)) {
    table.keys.push_back(input.entries.keys[entry]);
    table.columns[0].values.push_back(input.entries.values[entry]);
  }
  return table;
}

std::optional<Table> images(const Input& input) {
  Table table = one_value_each(input, {"image", Kind::kImage});
  if (!input.is_forced && !holds_images(table.columns[0].values, input.file, input.source)) return std::nullopt;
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

bool holds_images(std::span<const io::Extent> values, const io::File& file, const Source& source) {
  return holds_for_most(values, file, source.limits,
                        [&](Bytes stored, Scratch& /*scratch*/) { return source.is_image(stored); });
}

Table arrange(const Entries& entries, const io::File& file, const Source& source) {
  const Input input = {entries, file, source, !source.layout.empty()};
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
