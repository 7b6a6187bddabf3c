#include "formats/folder/file_list.h"

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/index.h"
#include "io/file_set.h"

namespace dlfeed::formats::folder {
namespace {

class FileList final : public StoredDataset {
 public:
  FileList(const Source& from, StringList names, std::vector<std::int64_t> labels)
      : StoredDataset(from),
        names_(std::move(names)),
        labels_(std::move(labels)),
        files_(from.path, names_.size(), from.cache, from.limits) {}

  std::uint64_t size() const override { return names_.size(); }
  const Schema& schema() const override { return schema_; }
  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    return std::string(names_[index]);
  }

  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(names_.text), checksum(std::as_bytes(std::span(labels_)), StoredDataset::fingerprint()));
  }

  void read(ReadContext& context) const override {
    context.values[1] = Value::array(std::span(&labels_[context.index], 1), {});
    if (std::ranges::count(context.wanted, 0) == 0) return;
    context.values[0] = Value::image(files_.read(context.index, names_[context.index], context.scratch));
    context.bytes_read += context.values[0].data().size();
  }

  void locate(const LocateContext& context) const override {
    if (std::ranges::count(context.wanted, 0) != 0) context.needs.add(files_, context.index, names_[context.index]);
  }

 private:
  StringList names_;
  std::vector<std::int64_t> labels_;
  io::FileSet files_;
  Schema schema_ = {.fields = {{.name = "image", .kind = Kind::kImage}, {.name = "label", .dtype = DType::kInt64}}};
};

}  // namespace

DatasetPtr open_file_list(const Source& source, StringList names, std::vector<std::int64_t> labels) {
  if (names.size() != labels.size())
    fail<ArgumentError>("There are {} files, but {} labels.", names.size(), labels.size());
  return std::make_shared<FileList>(source, std::move(names), std::move(labels));
}

}  // namespace dlfeed::formats::folder
