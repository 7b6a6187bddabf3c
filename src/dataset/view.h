#pragma once

#include <cstdint>
#include <string>

#include "core/index.h"
#include "dlfeed/dataset.h"

namespace dlfeed {

/// A dataset whose samples are those of others. By default each is one sample of one part, which `origin_of` names.
class View : public Dataset {
 public:
  void read(ReadContext& context) const override {
    const Origin origin = origin_of(context.index);
    ReadContext inner = context;
    inner.index = origin.index;
    origin.dataset.read(inner);
    context.bytes_read = inner.bytes_read;
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    const Origin origin = origin_of(context.index);
    ReadContext inner = context;
    inner.index = origin.index;
    origin.dataset.locate(inner, requests);
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    const Origin origin = origin_of(index);
    return origin.dataset.origin_of_field(field, origin.index, neighbours_from(index, samples));
  }

  std::string key(std::uint64_t index) const final { return read_key(index, {}); }
  std::string read_key(std::uint64_t index, const IoContext& io) const final {
    check_index(index, size());
    const Origin origin = origin_of(index);
    return origin.dataset.read_key(origin.index, io);
  }

  /// Names the sample by its index in the underlying file, which is where a user can look at it.
  std::string describe(std::uint64_t index) const override {
    check_index(index, size());
    const Origin origin = origin_of(index);
    return origin.dataset.describe(origin.index);
  }

 protected:
  struct Origin {
    const Dataset& dataset;
    std::uint64_t index;
  };

  virtual Origin origin_of(std::uint64_t index) const = 0;
  /// How many samples from `index` on, up to `most`, also follow each other in their origin.
  virtual std::uint64_t neighbours_from(std::uint64_t /*index*/, std::uint64_t most) const { return most; }
};

/// A view of one dataset, which is the same as that unless it says otherwise.
class ViewOfOne : public View {
 public:
  explicit ViewOfOne(DatasetPtr whole) : whole_(std::move(whole)) {}

  std::uint64_t size() const override { return whole_->size(); }
  const Schema& schema() const override { return whole_->schema(); }
  Limits limits() const override { return whole_->limits(); }
  std::uint64_t fingerprint() const override { return whole_->fingerprint(); }
  Blocks blocks() const override { return whole_->blocks(); }
  bool is_repeatable() const override { return whole_->is_repeatable(); }
  std::vector<StoredPart> stored_parts() const override { return whole_->stored_parts(); }
  std::vector<std::uint64_t> sequence_ends() const override { return whole_->sequence_ends(); }

 protected:
  Origin origin_of(std::uint64_t index) const override { return {*whole_, index}; }

  DatasetPtr whole_;
};

/// A view whose samples are each made of several of the whole's. Its `origin_of` names the first of those.
class Regrouping : public ViewOfOne {
 public:
  using ViewOfOne::ViewOfOne;

  const Schema& schema() const final { return schema_; }
  std::vector<std::uint64_t> sequence_ends() const final { return {size()}; }
  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const final {
    return {this, field, index, samples};
  }

 protected:
  Schema schema_;
};

/// A view that joins datasets.
class ViewOfSeveral : public View {
 public:
  const Schema& schema() const override { return schema_; }
  /// For each limit, the highest among the parts.
  Limits limits() const override { return limits_; }
  std::uint64_t fingerprint() const override;
  /// The blocks of the part that is slowest to shuffle.
  Blocks blocks() const override;
  bool is_repeatable() const override;
  std::vector<StoredPart> stored_parts() const override;

 protected:
  explicit ViewOfSeveral(const Limits& limits) : limits_(limits) {}

  void add_part(DatasetPtr part);

  std::vector<DatasetPtr> parts_;
  Schema schema_;

 private:
  Limits limits_;
};

}  // namespace dlfeed
