#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/file_system.h"
#include "dlfeed/limits.h"
#include "dlfeed/random.h"
#include "dlfeed/sample.h"
#include "dlfeed/schema.h"
#include "dlfeed/scratch.h"
#include "dlfeed/tensor.h"
#include "dlfeed/value.h"

#pragma GCC visibility push(default)

namespace dlfeed {

class Dataset;

struct ReadContext {
  /// The sample to read. It is less than the dataset's size.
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
  /// Pass it to each read of a file.
  const IoContext& io = kPlainIo;
  /// The loader's epoch, and the seed of `rng`. Outside a loader both are 0.
  std::uint64_t epoch = 0;
  std::uint64_t seed = 0;

  /// A generator for this use of the sample, which does not depend on the number of workers. Each call starts the same
  /// sequence, so `locate` can make the draws that `read` will.
  Rng rng() const { return Rng{seed}; }

  /// Memory for a field's value. Where it can be, that is the sample's own row of the batch, which saves a copy.
  std::span<std::byte> room_for(std::size_t field, std::size_t bytes) const {
    return !rooms.empty() && rooms[field].size() == bytes ? rooms[field] : scratch.allocate(bytes);
  }
};

/// The reads that some samples will need. They are only hints: a read that is not listed is made all the same.
class ReadRequests {
 public:
  /// The file, or the WholeFile's file system and version, must live as long as the dataset.
  virtual void add(const RandomAccessFile& file, Extent extent) = 0;
  virtual void add(WholeFile file) = 0;

 protected:
  ~ReadRequests() = default;
};

/// One of the files or folders that a dataset was opened from.
struct StoredPart {
  /// The part's own samples.
  const Dataset* dataset;
  /// The file that holds the values, if the part's fingerprint covers only a few of them. Otherwise null.
  const RandomAccessFile* unhashed_file = nullptr;
  /// False if the order of its fields is only that of their names, or of a file's internals.
  bool has_field_order = true;
  /// A message for each sign that samples were lost from it. `verify` reports them.
  std::vector<std::string> corruption{};
  /// Whether its store is remote, as `StorageTraits` has it.
  bool is_remote = false;
  /// Whether each of its samples has files of its own, so that neighbours cannot share a read.
  bool has_file_per_sample = false;
  /// Whether it is a table or a manifest, where NaN stands for a cell with no value.
  bool may_have_missing_values = false;
};

/// How the storage groups neighbouring samples. BlockSampler takes its sizes from this.
struct Blocks {
  /// The number of neighbouring samples that are efficient to read together.
  std::uint64_t samples = 64;
  /// Set where reading one sample costs as much as its whole block: how many blocks are remembered.
  std::optional<std::uint64_t> most_at_once{};
};

/// A part of an array: where it starts on each axis, and how long it is there.
struct Box {
  Shape start{};
  Shape size{};
};

/// Where the values of a field come from, with nothing changed on their way.
struct FieldOrigin {
  const Dataset* dataset;
  std::size_t field;
  std::uint64_t index;
  /// How many of the samples that were asked for follow each other there, so that one box can hold them. At least 1.
  std::uint64_t samples;
};

/// What a dataset can do with one of its fields, beyond `read`.
struct FieldTraits {
  /// Whether it implements `read_box`.
  bool has_boxes = false;
  /// Set where the first axis counts frames, which steps for images take one by one: the type of a frame. If that is an
  /// image, the dataset implements `read_frames`.
  std::optional<Field> frame{};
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

  /// Lists the reads that `read` will make for the same context, so that a loader on slow storage can make them ahead
  /// of its workers. It runs on a thread of the read-ahead, and may itself read, such as from an index. It need not set
  /// any value, and what it throws is ignored.
  virtual void locate(ReadContext& /*context*/, ReadRequests& /*requests*/) const {}

  /// Whether `read` has no side effect, and gives the same values whenever it has the same index and seed. A loader may
  /// then start on the next epoch before it is asked to, and remembers where the rows of the dataset's JPEGs start.
  virtual bool is_repeatable() const { return false; }

  /// The sample's name, such as its file's path inside a folder. By default its index.
  virtual std::string key(std::uint64_t index) const;
  /// `key`, for a caller that has a context for the read that this may take.
  virtual std::string read_key(std::uint64_t index, const IoContext& /*io*/) const { return key(index); }

  /// How errors speak of a sample: "train.lmdb, sample 4812 (n02105855/a.JPEG)".
  virtual std::string describe(std::uint64_t index) const;

  /// What decoding this dataset's images may take.
  virtual Limits limits() const { return {}; }

  /// Tells a loader's state whether it is for this dataset. It should depend on the content, and never on a path or a
  /// time. By default it covers only the size.
  virtual std::uint64_t fingerprint() const { return size(); }

  virtual Blocks blocks() const { return {}; }

  /// The files and folders that it was opened from, in order.
  virtual std::vector<StoredPart> stored_parts() const { return {}; }

  // Windows, packing, patches and `lengths` work on any dataset through `read`. With the methods below, they read only
  // what they need.

  /// The index after each run of samples that a window may span, such as an episode or a shard.
  virtual std::vector<std::uint64_t> sequence_ends() const { return {size()}; }

  /// A view names the dataset that has the field's values for the samples from `index` on. The next five methods are
  /// called on that dataset.
  virtual FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const {
    return {this, field, index, samples};
  }
  virtual FieldTraits traits_of(std::size_t /*field*/) const { return {}; }
  /// The shape of the array at `context.index`, where that is known without reading its elements.
  virtual std::optional<Shape> shape_of(std::size_t /*field*/, ReadContext& /*context*/) const { return std::nullopt; }
  /// Fills `into` with a part of an array field. The box's first axis counts samples, and its others are the field's.
  /// The box lies inside the arrays, and is not empty.
  virtual void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const;
  virtual void locate_box(std::size_t /*field*/, const Box& /*box*/, ReadContext& /*context*/,
                          ReadRequests& /*requests*/) const {}
  /// The image files of the frames at `context.index`. The list lies in the context's scratch.
  virtual std::span<const Value> read_frames(std::size_t field, ReadContext& context) const;

  /// All fields of one sample, with images decoded to RGB, uint8, HWC. It lives as long as `scratch` and the dataset.
  Sample at(std::uint64_t index, Scratch& scratch) const;

  /// An array field of fixed shape, for all samples, without reading the large fields beside it.
  Tensor column(std::string_view name) const;

  /// A field of text, lists of text or bytes, for all samples.
  std::vector<std::string> string_column(std::string_view name) const;

  /// For each sample, the length of an array's first axis, or the characters of text, the items of a list of text, or
  /// the number of bytes. `while_working` is called now and then; throw from it to stop, as on Ctrl-C.
  std::vector<std::uint64_t> lengths(std::string_view name, const std::function<void()>& while_working = {}) const;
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

#pragma GCC visibility pop
