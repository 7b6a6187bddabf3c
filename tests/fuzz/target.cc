#include "tests/fuzz/target.h"

#include <array>
#include <numeric>

#include "core/boxes.h"
#include "dataset/field_reading.h"
#include "dataset/field_view.h"
#include "dataset/format_list.h"
#include "dataset/open.h"
#include "dataset/reading.h"
#include "image/decode.h"
#include "io/caching.h"
#include "io/planned_reads.h"
#include "tests/support/files.h"

namespace dlfeed::fuzz {
namespace {

constexpr std::array<Target, 20> kTargets = {{{"jpeg", jpeg},          {"seek_index", seek_index},
                                              {"images", images},      {"png", png},
                                              {"tiles", tiles},        {"lmdb", lmdb},
                                              {"caffe", caffe},        {"hdf5", hdf5},
                                              {"manifest", manifest},  {"arrays", arrays},
                                              {"state", state},        {"cache", cache},
                                              {"index", source_index}, {"parquet", parquet},
                                              {"arrow", arrow},        {"json_lines", json_lines},
                                              {"zarr", zarr},          {"megatron", megatron},
                                              {"coco", coco},          {"yolo", yolo}}};

void read_choices(std::string_view choices, formats::Source& source) {
  std::istringstream lines{std::string(choices)};
  std::getline(lines, source.layout);
  for (std::string field; source.fields.size() < 4 && std::getline(lines, field);) source.fields.emplace_back(field);
}

/// As a patch would: the second half of each axis.
void read_part(const Dataset& dataset, std::size_t field, ReadContext context) {
  const std::optional<Shape> shape = known_shape(dataset, field, context);
  if (!shape || shape->size() == Shape::kMaxRank) return;
  Box box = whole_box(*shape);
  for (std::size_t axis = 0; axis < shape->size(); ++axis) box.size[axis] -= box.start[axis] = box.size[axis] / 2;
  const std::span<std::byte> part =
      context.scratch.allocate(product(box.size, size_of(dataset.schema().fields[field].dtype)));
  read_box_of(dataset, field, box_of_samples(context.index, 1, box), part, context);
  touch(part);
}

bool reads_sample(const Dataset& dataset, std::uint64_t index, std::span<const std::size_t> wanted, Scratch& scratch) {
  std::vector<Value> values(dataset.schema().fields.size());
  detail::PlannedReads planned;
  locate_if_possible(dataset, {index, wanted, values, scratch}, planned);
  planned.merge();
  for (const detail::PlannedReads::Read& read : planned.reads()) {
    if (read.file != nullptr) expect(read.extent.end() <= read.file->size(), "what is read ahead lies in the file");
  }
  try {
    scratch.reset();
    read_checked(dataset, {index, wanted, values, scratch});
    for (const std::size_t field : wanted) touch(values[field].data());
    read_part(dataset, wanted[0], {index, {}, {}, scratch});
    dataset.key(index);
    return true;
  } catch (const SampleError&) {
    dataset.describe(index);
  } catch (const IoError&) {
    dataset.describe(index);
  }
  return false;
}

}  // namespace

std::span<const Target> targets() { return kTargets; }

std::vector<std::vector<std::byte>> parts_of(Bytes input, std::size_t count) {
  constexpr std::string_view kCut = "<|>";
  std::vector<std::vector<std::byte>> parts;
  while (parts.size() < count) {
    const std::size_t cut = parts.size() + 1 < count ? text_of(input).find(kCut) : std::string_view::npos;
    const Bytes part = input.first(std::min(cut, input.size()));
    parts.emplace_back(part.begin(), part.end());
    input = input.subspan(std::min(part.size() + kCut.size(), input.size()));
  }
  return parts;
}

void touch(Bytes bytes) {
  thread_local std::string copy;
  copy = text_of(bytes);
}

std::filesystem::path put_file(std::string_view name, Bytes content) {
  static const TemporaryFolder folder;
  std::filesystem::path path = folder / std::string(name);
  write_file(path, std::string(text_of(content)));
  return path;
}

// This is `open` without its threads, which would take most of the time.
bool reads_whole(const std::filesystem::path& path, std::string_view choices,
                 const std::shared_ptr<const io::Cache>& cache, const std::shared_ptr<const io::IndexedSource>& index) {
  formats::Source source = {
      .path = path, .name = "input", .limits = kLimits, .is_image = image::is_image, .image_size = size_in_header};
  if (cache) source.file_system = io::caching_file_system(source.file_system, cache, kLimits.sample_bytes);
  if (index) source.file_system = source.index = index;
  read_choices(choices, source);
  const std::string start = source.open_file();
  source.start = start;
  DatasetPtr dataset;
  try {
    dataset = format_of(source).open(source);
    dataset = choose_fields(dataset, source.fields.empty() ? default_fields(dataset->schema()) : source.fields);
  } catch (const Error&) {
    return false;
  }
  expect(dataset->schema().fields.size() <= kLimits.fields, "a dataset keeps to the limit on fields");
  expect(dataset->blocks().samples != 0 || dataset->size() == 0, "a block has samples");

  static Scratch scratch;
  const std::vector<std::size_t> all = all_fields(dataset->schema());
  bool is_whole = dataset->size() != 0 && !all.empty();
  const std::uint64_t count = is_whole ? std::min<std::uint64_t>(dataset->size(), 6) : 0;
  for (std::uint64_t i = 0; i < count; ++i)
    is_whole &= reads_sample(*dataset, i + 1 == count ? dataset->size() - 1 : i, all, scratch);
  if (count != 0) is_whole &= reads_sample(*dataset, 0, std::span(all).last(1), scratch);
  return is_whole;
}

}  // namespace dlfeed::fuzz
