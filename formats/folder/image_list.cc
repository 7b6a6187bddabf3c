#include "formats/folder/image_list.h"

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "formats/file_list.h"

namespace dlfeed::formats::folder {
namespace {

class ListedImages final : public StoredDataset {
 public:
  ListedImages(const Source& from, ImageList list)
      : StoredDataset(from), files_(source(), from.path, std::move(list.names)) {
    schema_ = {.fields = {{.name = "image", .kind = Kind::kImage}}, .classes = std::move(list.classes)};
    traits_ = {.has_listed_labels = true, .has_file_per_sample = true, .metadata_file = list.metadata_file};
    warnings_ = std::move(list.warnings);
    if (!list.labels) return;
    labels_ = std::move(*list.labels);
    schema_.fields.push_back({.name = "label", .dtype = DType::kInt64});
  }

  std::uint64_t size() const override { return files_.names().size(); }
  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override {
    return std::string(files_.names()[index]);
  }

  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(files_.names().text),
                    checksum(std::as_bytes(std::span(labels_)), StoredDataset::fingerprint()));
  }

  void read(ReadContext& context) const override {
    if (!labels_.empty()) context.values[1] = Value::array(std::span(&labels_[context.index], 1), {});
    if (std::ranges::count(context.wanted, 0) == 0) return;
    context.values[0] = Value::image(files_.read(context.index, context.scratch, context.io));
    context.bytes_read += context.values[0].data().size();
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    if (std::ranges::count(context.wanted, 0) != 0) requests.add(files_[context.index]);
  }

 private:
  std::vector<std::int64_t> labels_;
  FileList files_;
};

}  // namespace

StoredPtr open_image_list(const Source& source, ImageList list) {
  if (list.labels && list.labels->size() != list.names.size())
    fail<ArgumentError>("There are {} files, but {} labels.", list.names.size(), list.labels->size());
  return std::make_shared<ListedImages>(source, std::move(list));
}

}  // namespace dlfeed::formats::folder
