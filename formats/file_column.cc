#include "formats/file_column.h"

#include "chunks/plain_array.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/file_finder.h"
#include "formats/file_values.h"
#include "formats/paths.h"

namespace dlfeed::formats {

FileColumn::FileColumn(const Listed& listed, const Source& source)
    : location_(listed.location), files_(source, location_.folder, find_files(listed.cells, source)) {
  if (!missing_rows_.empty() && !source.is_read_whole) {
    const std::size_t first = *missing_rows_.begin();
    const bool are_all_missing = missing_rows_.size() == listed.cells.size();
    fail_io(ENOENT, "{}, {}: {} {} of the {} files of '{}' {} missing. {}", source.name,
            listed.lines.empty() ? fmt::format("row {}", first) : fmt::format("line {}", listed.lines[first]),
            no_such_file(first), missing_rows_.size(), listed.cells.size(), listed.name,
            missing_rows_.size() == 1 ? "is" : "are",
            are_all_missing ? "Say where they are with `root` and `suffix`, or make the column text with `kinds`."
            : first == 0 && !listed.lines.empty()
                ? "`header` says if that line is no sample, and `dl-convert --on-error skip` leaves missing files out."
                : "`dl-convert --on-error skip` leaves missing files out.");
  }
  const FieldKind kind =
      listed.kind.value_or(files_.names()[0].ends_with(".npy") ? FieldKind::kArray : FieldKind::kImage);
  field_ = kind == FieldKind::kArray ? field_of_npy_files(listed.name)
                                     : Field{listed.name, kind == FieldKind::kImage  ? Kind::kImage
                                                          : kind == FieldKind::kPath ? Kind::kText
                                                                                     : Kind::kBytes};
}

StringList FileColumn::find_files(const StringList& listed, const Source& source) {
  FileFinder finder(*source.file_system, location_.folder);
  if (source.file_system->traits().is_remote) {
    std::set<std::string> folders;
    for (std::size_t row = 0; row < listed.size(); ++row)
      folders.insert(FileFinder::folder_of(with_slashes(location_.name_of(listed[row]))));
    finder.list_ahead(folders);
  }
  StringList paths;
  for (std::size_t row = 0; row < listed.size(); ++row) {
    source.note_entry();
    const std::string name = location_.name_of(listed[row]);
    const std::optional<std::string> path = finder.find(name);
    if (!path) missing_rows_.insert(row);
    is_verbatim_ = is_verbatim_ && (is_utf8(name) || path == with_slashes(name));
    paths.push_back(path.value_or(with_slashes(name)));
  }
  return paths;
}

Field FileColumn::field_of_npy_files(const std::string& name) const {
  constexpr std::size_t kTried = 16;
  const std::size_t step = divide_up(files_.names().size(), kTried);
  return field_of_arrays(
      name, divide_up(files_.names().size(), step),
      [&](std::size_t i, Scratch& scratch) { return read_file(i * step, scratch, {}); }, false);
}

std::string FileColumn::no_such_file(std::size_t row) const {
  return files_.names()[row].empty() ? "It has no path." : fmt::format("There is no file {}.", files_[row].path);
}

Bytes FileColumn::read_file(std::size_t row, Scratch& scratch, const IoContext& io) const {
  if (missing_rows_.contains(row)) throw SampleError(no_such_file(row));
  return files_.read(row, scratch, io);
}

Value FileColumn::read(ReadContext& context) const {
  if (field_.kind == Kind::kText && !missing_rows_.contains(context.index))
    return Value::text(files_[context.index].path).copy_to(context.scratch);
  const Bytes file = read_file(context.index, context.scratch, context.io);
  context.bytes_read += file.size();
  return value_of_file(field_, file, context.scratch);
}

void FileColumn::locate(ReadContext& context, ReadRequests& requests) const {
  if (field_.kind != Kind::kText) requests.add(files_[context.index]);
}

std::shared_ptr<const FileColumn::OpenArray> FileColumn::open_array(std::size_t row, const IoContext& io) const {
  const auto open = [&] {
    if (missing_rows_.contains(row)) throw SampleError(no_such_file(row));
    const WholeFile whole = files_[row];
    const FilePtr file = whole.file_system->open(whole.path);
    io::note_version(whole, file->info().version());
    // The usual header has 128 bytes.
    constexpr std::uint64_t kUsualHeader = 512;
    std::string start = file->read_text({0, std::min(file->size(), kUsualHeader)}, io);
    if (start.find('\n', kNpyMagic.size() + 6) == std::string::npos)
      start = file->read_text({0, std::min<std::uint64_t>(file->size(), kLongestNpyHeader)}, io);
    const NpyHeader header = NpyHeader::parse(bytes_of(start), file->size());
    const Field own = {field_.name, header.element == NpyHeader::Element::kNumber ? Kind::kArray : Kind::kText,
                       header.dtype, header.shape};
    Field both = field_;
    if (same_type(field_, own)) widen(both, own.shape);
    if (!same_type(field_, own) || both != field_)
      fail<SampleError>("Its '{}' is {}, and that of other samples {}.", field_.name, type_of(own), type_of(field_));
    return OpenArray{file, header};
  };
  return open_arrays_.get(row, /*wait=*/true, open, io);
}

std::optional<Shape> FileColumn::shape_of(ReadContext& context) const {
  return has_boxes() ? std::optional(open_array(context.index, context.io)->header.shape) : std::nullopt;
}

void FileColumn::read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const {
  const auto array = open_array(box.start[0], context.io);
  const NpyHeader& header = array->header;
  if (!header.is_fortran) return header.read_box(*array->file, 0, box_in_sample(box), into, context);
  copy_box(read(context).data(), header.shape, box_in_sample(box), header.element_bytes, into);
}

// A request needs a file that stays open, so this only gives hints.
void FileColumn::locate_box(const Box& box, ReadContext& context) const {
  const auto array = open_array(box.start[0], context.io);
  const NpyHeader& header = array->header;
  if (header.is_fortran) return array->file->prefetch({0, array->file->size()});
  chunks::PlainArray{*array->file, header.offset, header.shape, header.element_bytes}.for_each_extent(
      box_in_sample(box), [&](Extent extent) { array->file->prefetch(extent); });
}

}  // namespace dlfeed::formats
