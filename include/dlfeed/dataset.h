#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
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
  /// Empty, or for each field of the schema the place where its value is going, if that is known.
  std::span<const std::span<std::byte>> rooms{};

  /// Memory for a field's value. Where it can be, that is the sample's own row of the batch, which saves a copy.
  std::span<std::byte> room_for(std::size_t field, std::size_t bytes) const {
    return !rooms.empty() && rooms[field].size() == bytes ? rooms[field] : scratch.allocate(bytes);
  }
};

/// How the storage groups neighbouring samples. BlockSampler takes its sizes from this.
struct Blocks {
  /// How many it reads well in one piece.
  std::uint64_t samples = 64;
  /// Set where reading one sample costs as much as its whole block: how many blocks are remembered.
  std::optional<std::uint64_t> most_at_once{};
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

  virtual Blocks blocks() const { return {}; }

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

enum class ZipBy : std::uint8_t {
  kPosition,
  kKey,  ///< By file name less its extension, as images and masks are paired, in the order of the first dataset.
};

/// The datasets side by side. Every sample must have a partner in each, and no two fields may share a name.
DatasetPtr zip(std::vector<DatasetPtr> datasets, ZipBy by = ZipBy::kPosition);

}  // namespace dlfeed
