#include "formats/folder/format.h"

#include <algorithm>
#include <utility>

#include "core/checksum.h"
#include "core/index.h"
#include "formats/folder/scan.h"
#include "io/file.h"

namespace dlfeed::formats::folder {
namespace {

class ImageFolder final : public StoredDataset {
 public:
  explicit ImageFolder(const Source& from) : StoredDataset(from), listing_(scan(from)) {
    schema_.fields.push_back({.name = "image", .kind = Kind::kImage});
    if (!listing_.classes.empty()) schema_.fields.push_back({.name = "label", .dtype = DType::kInt64});
    schema_.classes = std::move(listing_.classes);
  }

  std::uint64_t size() const override { return listing_.size(); }
  const Schema& schema() const override { return schema_; }
  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    return std::string(listing_.path(index));
  }
  std::string describe(std::uint64_t index) const override { return describe_sample(source().name, index, key(index)); }

  /// All names, and the bytes of a few files: reading them all would take an epoch.
  std::uint64_t fingerprint() const override {
    constexpr std::uint64_t kFilesRead = 8;
    std::uint64_t all = checksum(bytes_of(listing_.paths), checksum(std::as_bytes(std::span(listing_.class_ends))));
    Scratch scratch;
    for (std::uint64_t index = 0; index < size(); index += divide_up(size(), kFilesRead), scratch.reset()) {
      try {
        all = checksum(read_file(index, scratch), all);
      } catch (const SampleError&) {
        // A file over the limit counts by its name alone.
      }
    }
    return all;
  }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      context.values[field] = field == 0 ? read_image(context) : Value::scalar(label(context.index), context.scratch);
    }
  }

 private:
  Value read_image(ReadContext& context) const {
    const Bytes file = read_file(context.index, context.scratch);
    context.bytes_read += file.size();
    return Value::image(file);
  }

  Bytes read_file(std::uint64_t index, Scratch& scratch) const {
    const std::string& root = source().path.native();
    const std::string_view relative = listing_.path(index);
    char* const path = scratch.allocate<char>(root.size() + relative.size() + 2).data();
    char* const after_root = std::ranges::copy(root, path).out;
    *after_root = '/';
    *std::ranges::copy(relative, after_root + 1).out = '\0';

    return io::read_sample_file(path, source().limits, scratch);
  }

  std::int64_t label(std::uint64_t index) const {
    return std::ranges::upper_bound(listing_.class_ends, index) - listing_.class_ends.begin();
  }

  Listing listing_;
  Schema schema_;
};

}  // namespace

const Format kFormat = {
    .name = "a folder of images",
    .recognises = [](const std::filesystem::path& path) { return std::filesystem::is_directory(path); },
    .open = [](const Source& source) -> DatasetPtr { return std::make_shared<ImageFolder>(source); },
};

}  // namespace dlfeed::formats::folder
