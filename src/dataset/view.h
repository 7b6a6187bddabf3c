#pragma once

#include <cstdint>
#include <string>

#include "core/index.h"
#include "dlfeed/dataset.h"
#include "formats/format.h"

namespace dlfeed {

/// Lists the reads that a sample will need. A user's dataset lists none.
void locate(const Dataset& dataset, const formats::LocateContext& context);
/// As `locate`, but it ignores errors, which the later read will report.
void locate_if_possible(const Dataset& dataset, std::uint64_t index, std::span<const std::size_t> wanted,
                        io::ReadRequests& requests);

/// A dataset whose samples are those of others.
class View : public Dataset {
 public:
  void read(ReadContext& context) const override {
    const Origin origin = origin_of(context.index);
    ReadContext inner = context;
    inner.index = origin.index;
    origin.dataset.read(inner);
    context.bytes_read = inner.bytes_read;
  }

  virtual void locate(const formats::LocateContext& context) const {
    const Origin origin = origin_of(context.index);
    dlfeed::locate(origin.dataset, {origin.index, context.wanted, context.scratch, context.requests});
  }

  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    const Origin origin = origin_of(index);
    return origin.dataset.key(origin.index);
  }

  /// Names the sample by its index in the underlying file, which is where a user can look at it.
  std::string describe(std::uint64_t index) const override {
    check_index(index, size());
    const Origin origin = origin_of(index);
    return origin.dataset.describe(origin.index);
  }

  /// The dataset that the first sample comes from. There must be one.
  const Dataset& first_part() const { return origin_of(0).dataset; }

  /// The datasets that it is a view of.
  virtual std::span<const DatasetPtr> parts() const = 0;

 protected:
  struct Origin {
    const Dataset& dataset;
    std::uint64_t index;
  };

  virtual Origin origin_of(std::uint64_t index) const = 0;
};

/// Whether the dataset is wholly ours, so that reading a sample that is never delivered has no effect.
bool is_native(const Dataset& dataset);

/// The files and folders that it is made of, or is.
std::vector<const formats::StoredDataset*> stored_parts(const Dataset& dataset);

/// Whether the file that its first sample comes from gives its fields in an order that someone chose.
bool has_field_order(const Dataset& dataset);

/// A view of one dataset, which is the same as that unless it says otherwise.
class ViewOfOne : public View {
 public:
  explicit ViewOfOne(DatasetPtr whole) : whole_(std::move(whole)) {}

  std::uint64_t size() const override { return whole_->size(); }
  const Schema& schema() const override { return whole_->schema(); }
  Limits limits() const override { return whole_->limits(); }
  std::uint64_t fingerprint() const override { return whole_->fingerprint(); }
  Blocks blocks() const override { return whole_->blocks(); }
  std::span<const DatasetPtr> parts() const override { return {&whole_, 1}; }

 protected:
  Origin origin_of(std::uint64_t index) const override { return {*whole_, index}; }

  DatasetPtr whole_;
};

class ViewOfSeveral : public View {
 public:
  const Schema& schema() const override { return schema_; }
  /// For each limit, the highest among the parts.
  Limits limits() const override { return limits_; }
  std::uint64_t fingerprint() const override;
  /// Those of the part that is slowest to shuffle.
  Blocks blocks() const override;
  std::span<const DatasetPtr> parts() const override { return parts_; }

 protected:
  explicit ViewOfSeveral(const Limits& limits) : limits_(limits) {}

  void add_part(DatasetPtr part);

  std::vector<DatasetPtr> parts_;
  Schema schema_;

 private:
  Limits limits_;
};

}  // namespace dlfeed
