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
  explicit ImageFolder(const Source& from)
      : StoredDataset(from),
        listing_(scan(from, warnings_)),
        files_(from.path, listing_.paths.size(), from.cache, from.limits) {
    schema_.fields.push_back({.name = "image", .kind = Kind::kImage});
    if (!listing_.classes.empty()) schema_.fields.push_back({.name = "label", .dtype = DType::kInt64});
    schema_.classes = std::move(listing_.classes);
  }

  std::uint64_t size() const override { return listing_.paths.size(); }
  const Schema& schema() const override { return schema_; }
  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    return std::string(listing_.paths[index]);
  }

  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(listing_.paths.text),
                    checksum(std::as_bytes(std::span(listing_.class_ends)), StoredDataset::fingerprint()));
  }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      context.values[field] =
          field == 0 ? read_image(context)
                     : Value::scalar(static_cast<std::int64_t>(listing_.label(context.index)), context.scratch);
    }
  }

  void locate(const LocateContext& context) const override {
    if (std::ranges::count(context.wanted, 0) != 0)
      context.needs.add(files_, context.index, listing_.paths[context.index]);
  }

 private:
  Value read_image(ReadContext& context) const {
    const Bytes file = files_.read(context.index, listing_.paths[context.index], context.scratch);
    context.bytes_read += file.size();
    return Value::image(file);
  }

  Listing listing_;
  io::FileSet files_;
  Schema schema_;
};

}  // namespace

const Format kFormat = {
    .name = "a folder of images",
    .recognises = [](const Source& source) { return !source.file; },
    .open = [](const Source& source) -> DatasetPtr { return std::make_shared<ImageFolder>(source); },
};

}  // namespace dlfeed::formats::folder
