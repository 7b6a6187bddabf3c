#include "formats/folder/format.h"

#include <algorithm>
#include <utility>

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

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      context.values[field] = field == 0 ? read_image(context) : Value::scalar(label(context.index), context.scratch);
    }
  }

 private:
  Value read_image(ReadContext& context) const {
    const std::string& root = source().path.native();
    const std::string_view relative = listing_.path(context.index);
    char* const path = context.scratch.allocate<char>(root.size() + relative.size() + 2).data();
    char* const after_root = std::ranges::copy(root, path).out;
    *after_root = '/';
    *std::ranges::copy(relative, after_root + 1).out = '\0';

    const Bytes file = io::read_sample_file(path, source().limits, context.scratch);
    context.bytes_read += file.size();
    return Value::image(file);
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
