#include "formats/manifest/format.h"

#include <algorithm>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/index.h"
#include "formats/file_values.h"
#include "formats/manifest/columns.h"
#include "formats/manifest/file_finder.h"

namespace dlfeed::formats::manifest {
namespace {

namespace fs = std::filesystem;

/// It stops inside a line that is far too long, which RowReader then refuses.
std::string read_lines(const io::File& file, const Limits& limits) {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{4} << 20;
  std::string text;
  for (std::size_t line_start = 0; text.size() < file.size();) {
    const std::size_t start = text.size();
    text += file.read_text({start, std::min(kPieceBytes, file.size() - start)});
    if (const std::size_t end = std::string_view(text).substr(start).find_last_of("\r\n"); end != std::string::npos)
      line_start = start + end + 1;
    // UTF-16 may shrink to half.
    if (text.size() < file.size() && (text.size() - line_start) / 4 > limits.line_bytes)
      return decode_text(std::move(text), true);
  }
  return decode_text(std::move(text), false);
}

Table read_manifest(const Source& source, Warnings& warnings) {
  // A large file of some other text is refused before it is read whole.
  constexpr std::uint64_t kStartBytes = std::uint64_t{256} << 10;
  const io::File& file = *source.file;
  const std::uint64_t start_bytes =
      std::min(file.size(), std::min(source.limits.line_bytes, file.size()) * 2 + kStartBytes);
  const auto dialect =
      find_dialect(decode_text(file.read_text({0, start_bytes}), true), source.path.parent_path(), source.limits);
  if (!dialect) {
    fail(
        "{} is not a dataset that dlfeed knows. It is text, but no manifest: none of its columns holds the paths of "
        "files, relative to its own folder.",
        source.name);
  }
  return read_table(read_lines(file, source.limits), *dialect, source, warnings);
}

/// Files are numbered by column and row, up to the last column that has any.
std::uint64_t files_to_number(const Table& table) {
  const auto has_paths = [](const Column& column) { return std::holds_alternative<Paths>(column.values); };
  const auto last = std::find_if(table.columns.rbegin(), table.columns.rend(), has_paths);
  return table.lines.size() * static_cast<std::uint64_t>(table.columns.rend() - last);
}

Bytes content_of(const StringList& strings) { return bytes_of(strings.text); }
Bytes content_of(const Paths& paths) { return content_of(paths.paths); }
template <typename Number>
Bytes content_of(const std::vector<Number>& numbers) {
  return std::as_bytes(std::span(numbers));
}

class Reader final : public StoredDataset {
 public:
  explicit Reader(const Source& from)
      : StoredDataset(from),
        folder_(from.path.parent_path()),
        table_(read_manifest(from, warnings_)),
        files_(folder_, files_to_number(table_), from.cache, from.limits) {
    FileFinder finder(folder_);
    for (std::size_t position = 0; position < table_.columns.size(); ++position) {
      Column& column = table_.columns[position];
      if (auto* paths = std::get_if<Paths>(&column.values)) {
        paths->paths = find_files(paths->paths, position, finder);
        if (column.field.kind == Kind::kArray) column.field = field_of_npy(position, paths->paths);
      }
      schema_.fields.push_back(column.field);
    }
    schema_.classes = table_.classes;
  }

  std::uint64_t size() const override { return table_.lines.size(); }
  const Schema& schema() const override { return schema_; }
  std::uint64_t fingerprint() const override {
    std::uint64_t all = StoredDataset::fingerprint();
    for (const Column& column : table_.columns) {
      all = checksum(std::visit([](const auto& values) { return content_of(values); }, column.values), all);
    }
    return all;
  }

  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    return std::string(table_.keys[index]);
  }
  std::string describe(std::uint64_t index) const override {
    const std::string name = key(index);
    return describe_sample(source().name, index, fmt::format("line {}, {}", table_.lines[index], name));
  }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      context.values[field] = std::visit([&](const auto& values) { return value_in(values, field, context); },
                                         table_.columns[field].values);
    }
  }

  void locate(const LocateContext& context) const override {
    for (const std::size_t field : context.wanted) {
      const auto* column = std::get_if<Paths>(&table_.columns[field].values);
      if (column != nullptr) context.needs.add(files_, file_number(context.index, field), column->paths[context.index]);
    }
  }

 private:
  std::uint64_t file_number(std::uint64_t index, std::size_t field) const { return field * size() + index; }

  StringList find_files(const StringList& listed, std::size_t position, FileFinder& finder) {
    StringList found;
    for (std::size_t index = 0; index < size(); ++index) {
      const std::optional<std::string> path = finder.find(listed[index]);
      source().note_entry();
      if (!path) missing_.emplace(index, position);
      found.push_back(path.value_or(with_slashes(listed[index])));
    }
    if (missing_.empty() || source().is_read_whole) return found;
    const std::size_t first = missing_.begin()->first;
    fail<IoError>(
        "{}, line {}: {} {} of its {} files {} missing. Paths count from the manifest's folder; `dl-convert --on-error "
        "skip` leaves missing files out.",
        source().name, table_.lines[first], no_such_file(found[first]), missing_.size(), size(),
        missing_.size() == 1 ? "is" : "are");
  }

  std::string no_such_file(std::string_view path) const {
    return path.empty() ? "It has no path." : fmt::format("There is no file {}.", (folder_ / path).string());
  }

  /// The files' sizes are not known, so any axis may vary where the first few differ.
  Field field_of_npy(std::size_t field, const StringList& paths) const {
    constexpr std::size_t kTried = 16;
    Scratch scratch;
    Scratch for_others;
    std::optional<Bytes> first;
    bool sizes_differ = false;
    for (std::size_t index = 0; index < size(); index += divide_up(size(), kTried), for_others.reset()) {
      if (missing_.contains({index, field})) continue;
      const Bytes file = files_.read(file_number(index, field), paths[index], first ? for_others : scratch);
      if (!first) first = file;
      sizes_differ |= file.size() != first->size();
    }
    if (!first) fail<SampleError>("Line {}: {}", table_.lines[0], no_such_file(paths[0]));
    return field_of_arrays(table_.columns[field].field.name, *first, sizes_differ);
  }

  Value value_in(const Paths& column, std::size_t field, ReadContext& context) const {
    const std::string_view path = column.paths[context.index];
    if (missing_.contains({context.index, field})) throw SampleError(no_such_file(path));
    const Bytes file = files_.read(file_number(context.index, field), path, context.scratch);
    context.bytes_read += file.size();
    return value_of_file(schema_.fields[field], file, context.scratch);
  }

  static Value value_in(const StringList& text, std::size_t /*field*/, ReadContext& context) {
    return Value::text(text[context.index]);
  }

  template <typename Number>
  static Value value_in(const std::vector<Number>& numbers, std::size_t /*field*/, ReadContext& context) {
    return Value::scalar(numbers[context.index], context.scratch);
  }

  fs::path folder_;
  Table table_;
  io::FileSet files_;
  Schema schema_;
  /// By sample and field.
  std::set<std::pair<std::size_t, std::size_t>> missing_;
};

}  // namespace

const Format kFormat = {
    .name = "a manifest",
    .recognises = [](const Source& source) { return is_text(source.start); },
    .open = [](const Source& source) -> DatasetPtr { return std::make_shared<Reader>(source); },
};

}  // namespace dlfeed::formats::manifest
