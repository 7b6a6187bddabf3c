#include "dataset/image_metadata.h"

#include <unordered_map>

#include "formats/stored_view.h"

namespace dlfeed {
namespace {

class DescribedImages final : public formats::StoredView {
 public:
  DescribedImages(formats::StoredPtr images, formats::StoredPtr metadata, const formats::Source& folder)
      : StoredView(std::move(metadata), folder) {
    std::unordered_map<std::string, std::uint64_t> rows_by_path;
    for (std::uint64_t row = 0; row < size(); ++row)
      rows_by_path.emplace(std::filesystem::path(whole_->key(row)).lexically_normal(), row);
    std::vector<std::string> unlisted;
    for (std::uint64_t index = 0; index < images->size(); ++index) {
      const auto row = rows_by_path.find(images->key(index));
      row != rows_by_path.end() ? rows_.push_back(row->second) : unlisted.push_back(images->key(index));
    }
    if (unlisted.empty() && rows_.size() == size()) {
      images_ = std::move(images);
      return;
    }
    // Further columns may list the others.
    if (!unlisted.empty() && std::ranges::count(schema_.fields, Kind::kImage, &Field::kind) == 1) {
      warnings_.add("{} has {} image(s) that its metadata does not list, such as '{}'. They are left out.", folder.name,
                    unlisted.size(), unlisted[0]);
    }
  }

  std::uint64_t fingerprint() const override { return (images_ ? images_ : whole_)->fingerprint(); }
  std::string describe(std::uint64_t index) const override { return whole_->describe(row_of(index)); }

  void read(ReadContext& context) const override {
    ReadContext inner = context;
    inner.index = row_of(context.index);
    whole_->read(inner);
    context.bytes_read = inner.bytes_read;
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    ReadContext inner = context;
    inner.index = row_of(context.index);
    whole_->locate(inner, requests);
  }

 private:
  std::uint64_t row_of(std::uint64_t index) const { return images_ ? rows_.at(index) : index; }
  std::string key_at(std::uint64_t index, const IoContext& io) const override {
    return whole_->read_key(row_of(index), io);
  }

  /// Null unless each image has one row, which `rows_` then gives.
  formats::StoredPtr images_;
  std::vector<std::uint64_t> rows_;
};

}  // namespace

formats::StoredPtr with_metadata(formats::StoredPtr images, formats::StoredPtr metadata,
                                 const formats::Source& folder) {
  return std::make_shared<DescribedImages>(std::move(images), std::move(metadata), folder);
}

}  // namespace dlfeed
