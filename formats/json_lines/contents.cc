#include "formats/json_lines/contents.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/index.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/json_lines/inference.h"

namespace dlfeed::formats::json_lines {
namespace {

/// Calls `visit` with each line, without its newline, and with its offset.
void for_each_line(const Source& source, const std::function<void(std::string_view, std::uint64_t)>& visit) {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20;
  const RandomAccessFile& file = *source.file;
  std::uint64_t offset = source.start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  // What has been read from `offset` on.
  std::string text;
  while (offset + text.size() < file.size()) {
    check_sample_bytes(text.size(), source.limits);
    const std::size_t searched = text.size();
    text += file.read_text({offset + searched, std::min(kPieceBytes, file.size() - offset - searched)});
    std::size_t start = 0;
    for (std::size_t end = text.find('\n', searched); end != std::string::npos; end = text.find('\n', start = end + 1))
      visit(std::string_view(text).substr(start, end - start), offset + start);
    text.erase(0, start);
    offset += start;
  }
  visit(text, offset);
}

Contents scan(const Source& source) {
  Contents contents;
  Inference inference(source.limits);
  Scratch scratch;
  std::uint64_t number = 0;
  for_each_line(source, [&](std::string_view text, std::uint64_t offset) {
    ++number;
    if (text.find_first_not_of(" \t\r") == std::string_view::npos) return;
    source.note_entry();
    contents.starts.push_back(offset);
    scratch.reset();
    std::optional<Line> line;
    try {
      check_sample_bytes(text.size(), source.limits);
      inference.add(line.emplace(text, scratch), number);
    } catch (const SampleError& error) {
      const bool is_first = contents.starts.size() == 1;
      if (source.is_read_whole && !line && !is_first) return;
      fail<SampleError>("Line {}: {}{}", number, error.what(),
                        line       ? ""
                        : is_first ? " JSON Lines has one whole object on each line."
                                   : " `dl-convert --on-error skip` leaves such lines out.");
    }
  });
  contents.starts.push_back(source.file->size());
  contents.columns = inference.columns();
  return contents;
}

std::string pack(const Contents& contents) {
  nlohmann::json columns = nlohmann::json::array();
  for (const auto& [type, steps] : contents.columns) {
    nlohmann::json keys = nlohmann::json::array();
    for (const std::optional<std::string>& step : steps)
      keys.push_back(step ? nlohmann::json(*step) : nlohmann::json());
    const Field& field = type.field;
    columns.push_back({field.name, field.kind == Kind::kArray ? name_of(field.dtype) : "text",
                       std::vector(field.shape.begin(), field.shape.end()), keys, type.obstacle});
  }
  return columns.dump() + '\n' + std::string(text_of(std::as_bytes(std::span(contents.starts))));
}

Column unpack_column(const nlohmann::json& packed) {
  Column column = {{.field = {packed.at(0)}, .obstacle = packed.at(4)}, {}};
  for (const nlohmann::json& key : packed.at(3))
    column.steps.push_back(key.is_null() ? std::nullopt : std::optional(key.get<std::string>()));
  std::vector<std::int64_t> lists = packed.at(2);
  lists.resize(std::ranges::count(column.steps, std::optional<std::string>()), kVaries);
  const bool is_text = packed.at(1) == "text";
  if (!is_text) column.type.field.dtype = dtype_named(packed.at(1).get<std::string>());
  column.type.set_nesting(is_text ? Kind::kText : Kind::kArray, lists);
  return column;
}

/// Empty unless it is sound, and for a file of that size.
std::optional<Contents> unpack(std::string_view packed, std::uint64_t file_size) try {
  const std::string_view starts = packed.substr(packed.find('\n') + 1);
  Contents contents = {std::vector<std::uint64_t>(starts.size() / 8), {}};
  copy_bytes(bytes_of(starts).first(contents.starts.size() * 8), contents.starts.data());
  if (contents.starts.empty() || contents.starts.back() != file_size || !std::ranges::is_sorted(contents.starts))
    return std::nullopt;
  for (const nlohmann::json& column : nlohmann::json::parse(packed.substr(0, packed.find('\n'))))
    contents.columns.push_back(unpack_column(column));
  return contents;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

Contents contents_of(const Source& source) {
  if (!source.index) return scan(source);
  std::optional<Contents> contents = unpack(source.index->stored_scan(), source.file->size());
  if (contents) return std::move(*contents);
  if (!source.index->records_scan()) return scan(source);
  source.index->record_scan([&] { return pack(contents.emplace(scan(source))); });
  // The index records these reads, and by them tells a copy of the file from another of its size.
  constexpr std::uint64_t kSpotChecks = 16;
  for (const std::uint64_t offset : spread_over(source.file->size(), source.index->records_reads() ? kSpotChecks : 0))
    source.file->read_text({offset, std::min<std::uint64_t>(256, source.file->size() - offset)});
  return std::move(*contents);
}

}  // namespace dlfeed::formats::json_lines
