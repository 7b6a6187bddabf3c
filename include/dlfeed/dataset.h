#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/limits.h"
#include "dlfeed/sample.h"
#include "dlfeed/schema.h"
#include "dlfeed/scratch.h"
#include "dlfeed/tensor.h"
#include "dlfeed/value.h"

namespace dlfeed {

struct ReadContext {
  /// Less than the dataset's size.
  std::uint64_t index;
  /// Positions in the schema of the fields that the caller needs. Setting the others too does no harm.
  std::span<const std::size_t> wanted;
  /// To be set by the dataset: one for each field of the schema.
  std::span<Value> values;
  Scratch& scratch;
  /// A dataset that reads from storage adds to this.
  std::uint64_t bytes_read = 0;
};

/// Samples by index. To bring your own, override `size`, `schema` and `read`. Every call must be safe from many threads
/// at once, and give the same answer for the life of the dataset.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual std::uint64_t size() const = 0;
  virtual const Schema& schema() const = 0;

  /// Images stay encoded. Throw SampleError, with the cause alone, for a fault in this sample's bytes.
  virtual void read(ReadContext& context) const = 0;

  /// The sample's name, such as its file's path inside a folder. By default its index.
  virtual std::string key(std::uint64_t index) const;

  /// How errors speak of a sample: "train.lmdb, sample 4812 (n02105855/a.JPEG)".
  virtual std::string describe(std::uint64_t index) const;

  /// What decoding this dataset's images may take.
  virtual Limits limits() const { return {}; }

  /// Tells a loader's state whether it is for this dataset. It should depend on the content, and never on a path or a
  /// time. By default it covers only the size.
  virtual std::uint64_t fingerprint() const { return size(); }

  /// How many neighbouring samples the storage reads well in one piece, for BlockSampler.
  static constexpr std::uint64_t kDefaultSamplesInBlock = 64;
  virtual std::uint64_t samples_in_block() const { return kDefaultSamplesInBlock; }

  /// All fields of one sample, with images decoded to RGB, uint8, HWC. It lives as long as `scratch` and the dataset.
  Sample at(std::uint64_t index, Scratch& scratch) const;

  /// An array field of fixed shape, for all samples, without reading the large fields beside it.
  Tensor column(std::string_view name) const;

  /// A text or bytes field, for all samples.
  std::vector<std::string> string_column(std::string_view name) const;
};

using DatasetPtr = std::shared_ptr<const Dataset>;

/// The samples at `indices`, in that order. Repeats are allowed.
DatasetPtr subset(DatasetPtr dataset, std::vector<std::uint64_t> indices);

/// The datasets end to end. They must have the same fields, and the same classes where they name any.
DatasetPtr concat(std::vector<DatasetPtr> datasets);

}  // namespace dlfeed
