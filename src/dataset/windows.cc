#include <algorithm>
#include <utility>

#include "core/boxes.h"
#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/roles.h"
#include "dataset/field_reading.h"
#include "dataset/reading.h"
#include "dataset/view.h"
#include "dataset/window_grid.h"
#include "dlfeed/text_list.h"
#include "transforms/plan.h"

namespace dlfeed {
namespace {

using Window = WindowGrid::Window;

/// The rows that a field has in each window, counted from its start.
class WindowRows {
 public:
  /// 0, 1, 2, …
  explicit WindowRows(std::uint64_t count) : count_(static_cast<std::int64_t>(count)) {}
  explicit WindowRows(std::vector<std::int64_t> offsets) : count_(std::ssize(offsets)), offsets_(std::move(offsets)) {}

  std::int64_t size() const { return count_; }
  std::int64_t operator[](std::int64_t i) const { return offsets_.empty() ? i : offsets_[i]; }
  std::int64_t least() const { return offsets_.empty() ? 0 : std::ranges::min(offsets_); }
  std::int64_t greatest() const { return offsets_.empty() ? count_ - 1 : std::ranges::max(offsets_); }
  std::uint64_t fingerprint() const { return checksum(std::as_bytes(std::span(offsets_)), count_); }

  /// How many of the rows from `first` to `end` follow each other in the dataset.
  std::int64_t run_from(std::int64_t first, std::int64_t end, const Window& window) const {
    if (offsets_.empty()) return std::clamp<std::int64_t>(window.end - window.start - first, 1, end - first);
    std::int64_t next = first + 1;
    while (next < end && window.row(offsets_[next]) == window.row(offsets_[next - 1]) + 1) ++next;
    return next - first;
  }

  friend bool operator==(const WindowRows&, const WindowRows&) = default;

 private:
  std::int64_t count_;
  std::vector<std::int64_t> offsets_;
};

Field field_of_window(const Field& field, std::int64_t rows) {
  if (is_instance_masks(field.annotation) || field.follows_exif) {
    fail<ArgumentError>("Windows cannot be made of '{}', which holds {}.", field.name,
                        field.follows_exif ? "images that their EXIF turns" : "instance masks");
  }
  // A window's rows are its samples, and no longer the boxes.
  const Annotation annotation = {field.annotation.role, field.annotation.box_format};
  if (field.kind == Kind::kArray)
    return {field.name, Kind::kArray, field.dtype, with_first_axis(rows, field.shape), annotation};
  if (field.kind == Kind::kImage)
    return {field.name, Kind::kArray, DType::kUInt8, {rows, kVaries, kVaries, 3}, annotation};
  if (field.kind == Kind::kText) return {field.name, Kind::kTextList};
  fail<ArgumentError>(
      "The field '{}' is {}, of which windows cannot be made. Leave it out with `fields`, or change it with `kinds`.",
      field.name, type_of(field));
}

class Windows final : public Regrouping {
 public:
  /// `rows` has an entry for each field.
  Windows(DatasetPtr whole, std::vector<WindowRows> rows, WindowGrid grid, std::uint64_t stride, Edge edge)
      : Regrouping(std::move(whole)),
        rows_(std::move(rows)),
        grid_(std::move(grid)),
        stride_(stride),
        limits_(whole_->limits()) {
    schema_.classes = whole_->schema().classes;
    for (std::size_t field = 0; field < rows_.size(); ++field) {
      schema_.fields.push_back(field_of_window(stored(field), rows_[field].size()));
      const bool is_fixed = stored(field).kind == Kind::kArray && !has_varying_axis(stored(field).shape);
      has_boxes_.push_back(is_fixed && traits_at(*whole_, field, grid_[0].start).has_boxes ? 1 : 0);
    }
    for (std::size_t field = 0; edge == Edge::kRepeat && field < rows_.size(); ++field) {
      const std::string name = stored(field).name + "_valid";
      if (schema_.find(name))
        fail<ArgumentError>(R"(edge="repeat" adds the field '{}', which the dataset has. Rename that with `fields`.)",
                            name);
      schema_.fields.push_back({name, Kind::kArray, DType::kBool, {rows_[field].size()}});
    }
  }

  std::uint64_t size() const override { return grid_.size(); }

  std::uint64_t fingerprint() const override {
    std::uint64_t all = chain_checksum(whole_->fingerprint(), grid_.fingerprint());
    for (const WindowRows& rows : rows_) all = chain_checksum(all, rows.fingerprint());
    return all;
  }

  Blocks blocks() const override {
    const Blocks of_samples = whole_->blocks();
    return {divide_up(of_samples.samples, stride_), of_samples.most_at_once};
  }

  std::string describe(std::uint64_t index) const override { return "The window at " + View::describe(index); }

  void read(ReadContext& context) const override {
    const Window window = grid_[context.index];
    const std::span<std::size_t> by_rows = context.scratch.allocate<std::size_t>(context.wanted.size());
    std::size_t count = 0;
    for (const std::size_t field : context.wanted) {
      if (field >= rows_.size()) {
        context.values[field] = valid_rows(field, window, context);
      } else if (has_boxes_[field] != 0) {
        context.values[field] = read_whole_box(field, window, context);
      } else {
        by_rows[count++] = field;
      }
    }
    for_each_group(by_rows.first(count), [&](std::span<const std::size_t> fields) {
      const std::span<const Value> values = read_rows(fields, window, context);
      const std::size_t rows = values.size() / fields.size();
      for (std::size_t i = 0; i < fields.size(); ++i)
        context.values[fields[i]] = stack(fields[i], values.subspan(i * rows, rows), context);
    });
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    const Window window = grid_[context.index];
    for (const std::size_t field : context.wanted) {
      if (field >= rows_.size()) continue;
      const bool is_box = has_boxes_[field] != 0;
      for_each_run(field, window, whole_box(is_box ? schema_.fields[field].shape : Shape{rows_[field].size()}),
                   [&](const Box& run) {
                     is_box ? locate_box_of(*whole_, field, run, context, requests)
                            : locate_samples(field, run, context, requests);
                   });
    }
  }

  FieldTraits traits_of(std::size_t field) const override {
    if (field >= rows_.size()) return {};
    const Field& row = stored(field);
    const bool is_frame = row.kind == Kind::kImage || row.shape.size() == 2 || row.shape.size() == 3;
    return {has_boxes_[field] != 0, is_frame ? std::optional(row) : std::nullopt};
  }

  void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const override {
    const std::size_t window_bytes = into.size() / box.size[0];
    for (std::int64_t i = 0; i < box.size[0]; ++i)
      read_part(field, grid_[box.start[0] + i], box_in_sample(box), into.subspan(i * window_bytes, window_bytes),
                context);
  }

  void locate_box(std::size_t field, const Box& box, ReadContext& context, ReadRequests& requests) const override {
    const auto locate_run = [&](const Box& run) { locate_box_of(*whole_, field, run, context, requests); };
    for (std::int64_t i = 0; i < box.size[0]; ++i)
      for_each_run(field, grid_[box.start[0] + i], box_in_sample(box), locate_run);
  }

  std::span<const Value> read_frames(std::size_t field, ReadContext& context) const override {
    return read_rows({&field, 1}, grid_[context.index], context);
  }

 private:
  Origin origin_of(std::uint64_t index) const override { return {*whole_, grid_[index].row(0)}; }
  const Field& stored(std::size_t field) const { return whole_->schema().fields[field]; }

  /// Calls `visit` with the boxes of the whole dataset that make up a box of the window.
  template <typename Visit>
  void for_each_run(std::size_t field, const Window& window, Box box, const Visit& visit) const {
    for (std::int64_t row = box.start[0], end = row + box.size[0]; row < end; row += box.size[0]) {
      box.start[0] = static_cast<std::int64_t>(window.row(rows_[field][row]));
      box.size[0] = rows_[field].run_from(row, end, window);
      visit(box);
    }
  }

  void read_part(std::size_t field, const Window& window, const Box& box, std::span<std::byte> into,
                 ReadContext& context) const {
    const std::size_t row_bytes = into.size() / box.size[0];
    for_each_run(field, window, box, [&](const Box& run) {
      read_box_of(*whole_, field, run, into.first(run.size[0] * row_bytes), context);
      into = into.subspan(run.size[0] * row_bytes);
    });
  }

  std::span<std::byte> room_for(std::size_t field, const Shape& shape, ReadContext& context) const {
    const std::uint64_t bytes = product(shape, size_of(schema_.fields[field].dtype));
    check_sample_bytes(bytes, limits_);
    return context.room_for(field, bytes);
  }

  Value read_whole_box(std::size_t field, const Window& window, ReadContext& context) const {
    const Field& type = schema_.fields[field];
    const std::span<std::byte> room = room_for(field, type.shape, context);
    read_part(field, window, whole_box(type.shape), room, context);
    return Value::array(type.dtype, type.shape, room);
  }

  Value valid_rows(std::size_t field, const Window& window, ReadContext& context) const {
    const WindowRows& rows = rows_[field - rows_.size()];
    const std::span<std::byte> room = room_for(field, {rows.size()}, context);
    for (std::int64_t i = 0; i < rows.size(); ++i) room[i] = std::byte{window.has(rows[i])};
    return Value::array(DType::kBool, {rows.size()}, room);
  }

  /// Calls `visit` with each set of fields that have the same rows, so that one `read` of a sample gives them all.
  template <typename Visit>
  void for_each_group(std::span<std::size_t> fields, const Visit& visit) const {
    while (!fields.empty()) {
      const WindowRows& rows = rows_[fields[0]];
      const std::size_t others = fields.end() - std::partition(fields.begin(), fields.end(),
                                                               [&](std::size_t field) { return rows_[field] == rows; });
      visit(fields.first(fields.size() - others));
      fields = fields.last(others);
    }
  }

  /// The values of each row of the first field, then those of the second, and so on.
  std::span<const Value> read_rows(std::span<const std::size_t> fields, const Window& window,
                                   ReadContext& context) const {
    const WindowRows& rows = rows_[fields[0]];
    check_sample_bytes(rows.size() * fields.size() * sizeof(Value), widest(limits_, {}));
    const std::span<Value> values = context.scratch.allocate<Value>(rows.size() * fields.size());
    ReadContext inner = context_at(0, context);
    inner.wanted = fields;
    inner.values = context.scratch.allocate<Value>(rows_.size());
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const bool is_repeated = std::exchange(inner.index, window.row(rows[row])) == window.row(rows[row]) && row != 0;
      if (!is_repeated) inner.bytes_read = read_row(inner);
      for (std::size_t i = 0; i < fields.size(); ++i) values[i * rows.size() + row] = inner.values[fields[i]];
    }
    context.bytes_read = inner.bytes_read;
    return values;
  }

  std::uint64_t read_row(const ReadContext& inner) const try {
    return read_checked(*whole_, inner);
  } catch (const SampleError&) {
    std::rethrow_exception(with_sample_context(*whole_, inner.index));
  }

  void locate_samples(std::size_t field, const Box& run, const ReadContext& context, ReadRequests& requests) const {
    ReadContext inner = context_at(run.start[0], context);
    inner.wanted = {&field, 1};
    for (std::int64_t i = 0; i < run.size[0]; ++i, ++inner.index) locate_if_possible(*whole_, inner, requests);
  }

  Value stack(std::size_t field, std::span<const Value> rows, ReadContext& context) const {
    if (rows[0].kind() == Kind::kText) {
      const std::span<std::string_view> items = context.scratch.allocate<std::string_view>(rows.size());
      std::ranges::transform(rows, items.begin(), &Value::as_text);
      return text_list(items, context.scratch);
    }
    if (rows[0].kind() == Kind::kImage) {
      detail::StepLog log;
      detail::Plan plan(limits_, context.scratch, log, stored(field).name);
      plan.start_frames(rows);
      return plan.value();
    }
    const Shape shape = with_first_axis(std::ssize(rows), rows[0].shape());
    const std::span<std::byte> room = room_for(field, shape, context);
    for (std::byte* to = room.data(); const Value& row : rows) {
      if (row.shape() != rows[0].shape())
        fail<SampleError>("Its rows of '{}' make no array: one is {}, and another {}.", stored(field).name,
                          type_of(rows[0]), type_of(row));
      copy_bytes(row.data(), to);
      to += row.data().size();
    }
    return Value::array(rows[0].dtype(), shape, room);
  }

  std::vector<WindowRows> rows_;
  /// For each field, whether it is read by the box, and not row by row. The first window decides that for all.
  std::vector<std::uint8_t> has_boxes_;
  WindowGrid grid_;
  std::uint64_t stride_;
  Limits limits_;
};

/// So that sums of indices and offsets cannot overflow.
constexpr std::int64_t kFarthestRow = std::int64_t{1} << 48;

std::vector<WindowRows> rows_of_fields(const Schema& schema, std::uint64_t length, const WindowOptions& options) {
  std::vector<WindowRows> rows(schema.fields.size(), WindowRows(length));
  for (const auto& [name, offsets] : options.offsets) {
    const WindowRows& own = rows[schema.position_of(name)] = WindowRows(offsets);
    if (offsets.empty() || own.least() < -kFarthestRow || own.greatest() > kFarthestRow)
      fail<ArgumentError>("The offsets of '{}' must be one or more numbers from -2^48 to 2^48.", name);
  }
  return rows;
}

}  // namespace

DatasetPtr windows(DatasetPtr dataset, std::uint64_t length, const WindowOptions& options) {
  if (!dataset) fail<ArgumentError>("windows needs a dataset, but got null.");
  const std::uint64_t stride = options.stride.value_or(length);
  if (std::min(length, stride) == 0 || std::max(length, stride) > kFarthestRow)
    fail<ArgumentError>("A window's length and stride must be from 1 to 2^48, but are {} and {}.", length, stride);
  std::vector<WindowRows> rows = rows_of_fields(dataset->schema(), length, options);
  std::int64_t before = 0;
  std::int64_t after = 0;
  for (const WindowRows& each : options.edge == Edge::kDrop ? std::span(rows) : std::span<WindowRows>()) {
    before = std::max(before, -each.least());
    after = std::max(after, each.greatest());
  }
  WindowGrid grid(ends_of_sequences(*dataset, options), stride, before, after);
  const std::uint64_t needed = round_up<std::uint64_t>(before, stride) + after + 1;
  if (grid.size() == 0) {
    fail<ArgumentError>(
        R"(No window fits: it needs a sequence of {} samples, and the longest has {}. Make it shorter, or set edge="repeat".)",
        needed, grid.longest());
  }
  if (grid.too_short() != 0) {
    warn(fmt::format(
        R"({} of the {} sequences are too short for a window, which needs {} samples, and are left out. edge="repeat" keeps them.)",
        grid.too_short(), grid.sequences(), needed));
  }
  return std::make_shared<Windows>(std::move(dataset), std::move(rows), std::move(grid), stride, options.edge);
}

}  // namespace dlfeed
