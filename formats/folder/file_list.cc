#include "formats/folder/file_list.h"

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/index.h"
#include "io/file_set.h"

namespace dlfeed::formats::folder {
namespace {

class ListedImages final : public StoredDataset {
 public:
  ListedImages(const Source& from, FileList list)
      : StoredDataset(from),
        names_(std::move(list.names)),
        files_(from.path, names_.size(), from.cache, from.limits),
        schema_{.fields = {{.name = "image", .kind = Kind::kImage}}, .classes = std::move(list.classes)} {
    warnings_ = std::move(list.warnings);
    if (!list.labels) return;
    labels_ = std::move(*list.labels);
    schema_.fields.push_back({.name = "label", .dtype = DType::kInt64});
  }

  std::uint64_t size() const override { return names_.size(); }
  const Schema& schema() const override { return schema_; }
  bool has_listed_labels() const override { return true; }
  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    return std::string(names_[index]);
  }

  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(names_.text), checksum(std::as_bytes(std::span(labels_)), StoredDataset::fingerprint()));
  }

  void read(ReadContext& context) const override {
    if (!labels_.empty()) context.values[1] = Value::array(std::span(&labels_[context.index], 1), {});
    if (std::ranges::count(context.wanted, 0) == 0) return;
    context.values[0] = Value::image(files_.read(context.index, names_[context.index], context.scratch));
    context.bytes_read += context.values[0].data().size();
  }

  void locate(const LocateContext& context) const override {
    if (std::ranges::count(context.wanted, 0) != 0) context.requests.add(files_, context.index, names_[context.index]);
  }

 private:
  StringList names_;
  std::vector<std::int64_t> labels_;
  io::FileSet files_;
  Schema schema_;
};

}  // namespace

DatasetPtr open_file_list(const Source& source, FileList list) {
  if (list.labels && list.labels->size() != list.names.size())
    fail<ArgumentError>("There are {} files, but {} labels.", list.names.size(), list.labels->size());
  return std::make_shared<ListedImages>(source, std::move(list));
}

}  // namespace dlfeed::formats::folder
