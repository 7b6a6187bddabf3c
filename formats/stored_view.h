#pragma once

#include "formats/format.h"

namespace dlfeed::formats {

/// The base of a reader that changes what another gives. It starts with that one's schema, traits and warnings.
class StoredView : public StoredDataset {
 public:
  StoredView(StoredPtr whole, const Source& from) : StoredDataset(from), whole_(std::move(whole)) {
    schema_ = whole_->schema();
    traits_ = whole_->traits();
    warnings_ = whole_->warnings();
  }

  std::uint64_t size() const final { return whole_->size(); }
  std::string format() const final { return whole_->format(); }
  std::string storage_of(std::size_t field) const final { return whole_->storage_of(field); }

 protected:
  StoredPtr whole_;
};

}  // namespace dlfeed::formats
