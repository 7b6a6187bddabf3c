#include "formats/json_lines/column.h"

#include "core/fail.h"
#include "core/text.h"
#include "tables/cell_builder.h"

namespace dlfeed::formats::json_lines {
namespace {

class CellWalk {
 public:
  CellWalk(const Column& column, tables::CellBuilder& cell) : field_(column.type.field), cell_(cell) {}

  void add(const Json& value, std::span<const std::optional<std::string>> steps) {
    if (value.IsNull()) return cell_.add_null();
    if (steps.empty()) return add_element(value);
    if (const std::optional<std::string>& key = steps[0]) {
      require(value.IsObject());
      const auto member = value.FindMember(Json(key->data(), static_cast<rapidjson::SizeType>(key->size())));
      return member == value.MemberEnd() ? cell_.add_null() : add(member->value, steps.subspan(1));
    }
    require(value.IsArray());
    cell_.open_list();
    for (const Json& item : value.GetArray()) add(item, steps.subspan(1));
    cell_.close_list();
  }

 private:
  void require(bool fits_type) const {
    if (!fits_type) fail<SampleError>("Its '{}' is not what the other lines have.", field_.name);
  }

  template <typename Number>
  void add_number(std::optional<Number> number) {
    require(number.has_value());
    cell_.add_numbers(std::as_bytes(std::span(&*number, 1)));
  }

  void add_element(const Json& value) {
    if (field_.dtype == DType::kBool) return add_number(value.IsBool() ? std::optional(value.GetBool()) : std::nullopt);
    require(value.IsString());
    const std::string_view text = text_in(value);
    if (field_.kind != Kind::kArray) return cell_.add_string(text);
    if (field_.dtype == DType::kInt64) return add_number(parse_as<std::int64_t>(text));
    field_.dtype == DType::kUInt64 ? add_number(parse_as<std::uint64_t>(text)) : add_number(parse_as<double>(text));
  }

  const Field& field_;
  tables::CellBuilder& cell_;
};

}  // namespace

Value Column::read(const Line& line, const Limits& limits, Scratch& scratch) const {
  tables::CellBuilder builder(type, limits);
  CellWalk(*this, builder).add(line.object(), steps);
  builder.end_row();
  const tables::Cells cells = std::move(builder).finish();
  return cells.value(type, 0, *cells.bytes).copy_to(scratch);
}

}  // namespace dlfeed::formats::json_lines
