#include "formats/manifest/columns.h"

#include <algorithm>
#include <limits>
#include <map>

#include "core/encoding.h"
#include "core/fail.h"
#include "core/text.h"
#include "formats/manifest/several_labels.h"
#include "formats/manifest/text.h"
#include "formats/manifest/vocabulary.h"
#include "formats/paths.h"

namespace dlfeed::formats::manifest {
namespace {

bool is_integer(std::string_view cell) { return parse_as<std::int64_t>(cell).has_value(); }

bool has_comma(std::string_view cell) { return cell.find(',') != std::string_view::npos; }

/// Empty unless the cell is an integer, of any size.
std::string_view digits_of(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return cell.find_first_not_of("0123456789") == std::string_view::npos ? cell : "";
}

bool has_leading_zero(std::string_view cell) { return digits_of(cell).size() > 1 && digits_of(cell).starts_with('0'); }

/// Whether it is an integer that a float64 would round.
bool is_long_integer(std::string_view cell) {
  constexpr std::uint64_t kLargestExact = std::uint64_t{1} << std::numeric_limits<double>::digits;
  return !digits_of(cell).empty() && parse_number(digits_of(cell)).value_or(kLargestExact + 1) > kLargestExact;
}

template <typename Convert>
auto converted(const StringList& cells, Convert convert) {
  std::vector<decltype(convert(""))> values(cells.size());
  for (std::size_t row = 0; row < cells.size(); ++row) values[row] = convert(cells[row]);
  return values;
}

/// Empty unless all items are such numbers.
template <typename Number>
std::optional<Column> column_of_lists(const std::string& name, const Lists<std::string_view>& lists) {
  Lists<Number> numbers = {{}, lists.ends};
  for (const std::string_view item : lists.items) {
    const std::optional<Number> number = parse_as<Number>(item);
    if (!number) return std::nullopt;
    numbers.items.push_back(*number);
  }
  Field field = {name, Kind::kArray, dtype_of<Number>(), {std::ssize(lists[0])}};
  for (std::size_t row = 0; row < lists.ends.size(); ++row) {
    if (lists[row].size() != lists[0].size()) field.shape[0] = kVaries;
  }
  return Column{field, std::move(numbers)};
}

class ColumnReader {
 public:
  ColumnReader(const Cells& all, const ColumnChoice& choice, const Dialect& dialect, const Source& source,
               Warnings& warnings)
      : all_(all),
        choice_(choice),
        source_(source),
        warnings_(warnings),
        // Where commas do not part the cells, they may be decimal points.
        has_decimal_commas_(dialect.syntax.separator == ';' || dialect.syntax.separator == '\t') {
    const StringList& written = all.columns[choice.column];
    const bool keeps_spaces =
        choice.kind ? choice.kind == FieldKind::kText || choice.kind == FieldKind::kBytes : !choice.is_label;
    for (std::size_t row = 0; row < written.size(); ++row)
      cells_.push_back(as_utf8(keeps_spaces ? written[row] : trim(written[row])));
  }

  Column read() && {
    if (!choice_.kind) return choice_.is_label ? guess_label() : guess_other();
    if (choice_.kind == FieldKind::kArray) return is_numeric() ? numbers() : lists_of_numbers();
    if (choice_.kind == FieldKind::kClass) return classes();
    if (choice_.kind != FieldKind::kClasses)
      return text(choice_.kind == FieldKind::kBytes ? Kind::kBytes : Kind::kText);
    MultiHotLabels labels(cells_, source_.limits);
    return {labels.field(choice_.name), labels, labels.classes};
  }

 private:
  std::optional<double> real_of(std::string_view cell) const {
    std::string number(cell);
    if (has_decimal_commas_) std::ranges::replace(number, ',', '.');
    return parse_as<double>(number);
  }

  std::size_t count_numbers() const {
    return count_rows(cells_, [&](std::string_view cell) { return !is_missing_value(cell) && real_of(cell); });
  }
  std::size_t first_word() const {
    return find_row(cells_, [&](std::string_view cell) { return !is_missing_value(cell) && !real_of(cell); });
  }
  bool is_numeric() const { return first_word() == cells_.size() && count_numbers() != 0; }
  bool are_all_integers() const { return !any_row(cells_, std::not_fn(is_integer)); }
  bool would_be_rounded() const { return any_row(cells_, is_long_integer) && !are_all_integers(); }

  Column guess_label() {
    if (const std::uint64_t line = all_.unclosed_quotes[choice_.column]; line != 0)
      fail<SampleError>("Line {} opens a quote in its label that is never closed. Close it, or set quoting=False.",
                        line);
    if (!any_row(cells_, std::not_fn(is_url))) return text();
    const bool is_plural = names_lists(choice_.header);
    if (is_numeric() && !would_be_rounded()) {
      // "1,2" beside "3" is a list in a column of classes, and a decimal in a column of measurements.
      const std::size_t with_commas = count_rows(cells_, has_comma);
      if (with_commas != 0 && (is_plural || (names_classes(choice_.header) && with_commas < cells_.size())))
        return several_labels();
      check_no_label_is(is_missing_value);
      if (with_commas != 0 && (choice_.header.empty() || label_rank(choice_.header))) {
        warnings_.add(
            R"({}: the label {} is read as a decimal. kinds={{"label": "classes"}} makes it several labels, and "array" confirms it.)",
            source_.name, place_of(find_row(cells_, has_comma)));
      }
      return numbers();
    }
    const SeveralLabels several = holds_several_labels(cells_, is_plural);
    if (several == SeveralLabels::kYes) return several_labels();
    Column column = classes();
    if (several == SeveralLabels::kMaybe) {
      warnings_.add(
          R"({}: each label is read as one class, though some look like lists. kinds={{"label": "classes"}} splits them, and "class" confirms it.)",
          source_.name);
    } else if (count_numbers() != 0 && first_word() < cells_.size()) {
      warnings_.add(
          "{}: line {} has the label '{}', so all labels are taken for names of classes, also those that are numbers.",
          source_.name, all_.lines[first_word()], cells_[first_word()]);
    }
    return column;
  }

  Column several_labels() {
    warnings_.add(
        R"({}: the cells of '{}' are lists, so it is left as text. `kinds` can make it "classes" for several labels, "array" for numbers, or "class" for one name.)",
        source_.name, choice_.name);
    return text();
  }

  Column guess_other() {
    if (names_text(choice_.header)) return text();
    if (!is_numeric()) {
      if (2 * count_numbers() > cells_.size()) {
        warnings_.add("{}: line {} has '{}' among numbers, so the field '{}' is text.", source_.name,
                      all_.lines[first_word()], cells_[first_word()], choice_.name);
      }
      return text();
    }
    if (names_lists(choice_.header) && any_row(cells_, has_comma)) return several_labels();
    // As numbers, "007", "12e3" and "1.10" would no longer be the ids that they are.
    const auto is_no_integer = [](std::string_view cell) { return !is_missing_value(cell) && !is_integer(cell); };
    const bool is_code =
        any_row(cells_, has_leading_zero) || (names_ids(choice_.header) && any_row(cells_, is_no_integer));
    return is_code || would_be_rounded() ? text() : numbers();
  }

  Column text(Kind kind = Kind::kText) { return {Field{choice_.name, kind}, std::move(cells_)}; }

  Column numbers() const {
    if (are_all_integers()) {
      return {Field{.name = choice_.name, .dtype = DType::kInt64},
              converted(cells_, [](std::string_view cell) { return *parse_as<std::int64_t>(cell); })};
    }
    const auto is_decimal_comma = [](std::string_view cell) {
      return has_comma(cell) && (cell.size() - cell.find(',') != 4 || cell.starts_with("0,"));
    };
    if (const std::size_t row = find_row(cells_, has_comma);
        row < cells_.size() && !any_row(cells_, is_decimal_comma)) {
      fail<SampleError>(
          "Line {} has '{}', whose comma may mark thousands or decimals. Write the numbers without commas, or make it "
          "text with `kinds`.",
          all_.lines[row], cells_[row]);
    }
    const auto real_or_nan = [&](std::string_view cell) {
      return real_of(cell).value_or(std::numeric_limits<double>::quiet_NaN());
    };
    return {Field{.name = choice_.name, .dtype = DType::kFloat64}, converted(cells_, real_or_nan)};
  }

  Column lists_of_numbers() const {
    const Lists<std::string_view> lists = split_lists(cells_);
    if (auto integers = column_of_lists<std::int64_t>(choice_.name, lists)) return std::move(*integers);
    if (auto reals = column_of_lists<double>(choice_.name, lists)) return std::move(*reals);
    std::size_t row = 0;
    while (std::ranges::all_of(lists[row], [](std::string_view item) { return parse_as<double>(item).has_value(); }))
      ++row;
    fail<SampleError>("The kind of '{}' is \"array\", but {} is no number, no list of numbers and no `.npy` file.",
                      choice_.name, place_of(row));
  }

  Column classes() {
    check_no_label_is([](std::string_view cell) { return cell.empty(); });
    ClassLabels numbered(cells_);
    std::map<std::string, std::string_view> by_look;
    for (const std::string& name : numbered.classes) {
      const auto [alike, is_new] = by_look.emplace(look_of(name), name);
      if (is_new) continue;
      warnings_.add("{}: '{}' and '{}' look alike, and are two classes.", source_.name, alike->second, name);
      break;
    }
    return {Field{.name = choice_.name, .dtype = DType::kInt64}, std::move(numbered.labels),
            std::move(numbered.classes)};
  }

  void check_no_label_is(bool (*is_missing)(std::string_view)) const {
    if (const std::size_t row = find_row(cells_, is_missing); row < cells_.size())
      fail<SampleError>("Line {} has no label.", all_.lines[row]);
  }

  std::string place_of(std::size_t row) const { return fmt::format("'{}' in line {}", cells_[row], all_.lines[row]); }

  const Cells& all_;
  const ColumnChoice& choice_;
  const Source& source_;
  Warnings& warnings_;
  bool has_decimal_commas_;
  /// The column's cells, in UTF-8.
  StringList cells_;
};

Value value_in(const StringList& strings, const Field& field, std::size_t row, Scratch& /*scratch*/) {
  return string_value(field.kind, bytes_of(strings[row]));
}
Value value_in(const MultiHotLabels& labels, const Field& /*field*/, std::size_t row, Scratch& scratch) {
  return labels.value(row, scratch);
}
template <typename Number>
Value value_in(const std::vector<Number>& numbers, const Field& /*field*/, std::size_t row, Scratch& scratch) {
  return Value::scalar(numbers[row], scratch);
}
template <typename Number>
Value value_in(const Lists<Number>& lists, const Field& /*field*/, std::size_t row, Scratch& /*scratch*/) {
  return Value::array(lists[row], {std::ssize(lists[row])});
}

Bytes content_of(const StringList& strings) { return bytes_of(strings.text); }
template <typename Number>
Bytes content_of(const std::vector<Number>& numbers) {
  return std::as_bytes(std::span(numbers));
}
template <typename Number>
Bytes content_of(const Lists<Number>& lists) {
  return content_of(lists.items);
}
Bytes content_of(const MultiHotLabels& labels) { return content_of(labels.labels); }

}  // namespace

Value Column::value(std::size_t row, Scratch& scratch) const {
  return std::visit([&](const auto& stored) { return value_in(stored, field, row, scratch); }, values);
}

Bytes Column::content() const {
  return std::visit([](const auto& stored) { return content_of(stored); }, values);
}

Column read_column(const Cells& cells, const ColumnChoice& choice, const Dialect& dialect, const Source& source,
                   Warnings& warnings) {
  return ColumnReader(cells, choice, dialect, source, warnings).read();
}

}  // namespace dlfeed::formats::manifest
