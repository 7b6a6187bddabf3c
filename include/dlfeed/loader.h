#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/allocator.h"
#include "dlfeed/batch.h"
#include "dlfeed/dataset.h"
#include "dlfeed/last_batch.h"
#include "dlfeed/on_error.h"
#include "dlfeed/opaque.h"
#include "dlfeed/sampler.h"
#include "dlfeed/stats.h"
#include "dlfeed/transform.h"

#pragma GCC visibility push(default)

namespace dlfeed {

using Seconds = std::chrono::duration<double>;

/// A field whose samples are joined end to end: `"x"`, or `{"edges", 1}` to say along which axis. By default that is
/// the axis that varies, or the first if none does.
struct RaggedField {
  RaggedField(const char* field) : name(field) {}
  RaggedField(std::string field, std::optional<int> along = std::nullopt) : name(std::move(field)), axis(along) {}

  std::string name;
  std::optional<int> axis;
};

struct LoaderOptions {
  std::size_t batch_size = 1;
  /// A new order for each epoch and pass. Not together with `sampler`, which is what several ranks need.
  bool shuffle = false;
  std::shared_ptr<Sampler> sampler{};
  /// Seeds the transforms' random draws, and `shuffle`.
  std::uint64_t seed = 0;
  Transforms transforms{};
  /// Runs on each sample after the steps. It sees all of the dataset's fields, and `fields` chooses among its results.
  Map map{};
  /// What to deliver, in this order; empty means all fields. `_index` (int64) and `_valid` (bool, false for fillers)
  /// can be asked for too.
  std::vector<std::string> fields{};
  /// By default this rank's share of the CPUs. 0 works in the calling thread.
  std::optional<std::size_t> num_workers{};
  /// Batches being filled or waiting for the trainer. More hides longer stalls; each one costs a batch of memory. By
  /// default 3, or enough for two samples a worker, and more from 24 workers on; but beyond 3, no more than fit in a
  /// 32nd of this rank's memory.
  std::optional<std::size_t> prefetch{};
  LastBatch last_batch = LastBatch::kKeep;
  /// `kSkip` and `kResample` put another sample in a bad one's row, warn and count. 100 bad samples in a row still
  /// throw.
  OnError on_error = OnError::kRaise;
  /// Shorthand for `allocator = pinned_allocator()`.
  bool pin_memory = false;
  /// How long to wait for a batch before TimeoutError. It needs at least one worker.
  std::optional<Seconds> timeout{};
  std::shared_ptr<Allocator> allocator{};
  /// Called on the trainer's thread about 20 times a second while it waits. Throw from it to stop waiting, as on
  /// Ctrl-C; the iteration can go on afterwards.
  std::function<void()> while_waiting{};
  /// Reads in flight ahead of the workers, where the storage is slow. By default it is found from the latency, and with
  /// no workers there are none. 0 leaves all reading to the workers.
  std::optional<std::size_t> io_depth{};
  /// Where to write what each thread does during the first 50 batches, in Chrome's trace format.
  std::filesystem::path trace{};
  /// Combines the objects that the map has stored for a batch's rows into one, which is `Batch::collated`.
  Collate collate{};
  /// The fields that are segmentation masks. They decode unchanged, take the nearest pixel, and skip colour steps and
  /// scaling. Random geometry that would move an image without its mask is refused.
  std::vector<std::string> masks{};
  /// MixUp, CutMix, and choices among them. They run last, on the worker that finishes a batch.
  Steps batch_transforms{};
  /// The fields whose arrays are CHW, before and after their steps. Any other array is HWC to the steps for images.
  std::vector<std::string> channels_first{};
  /// What a field is padded with, in place of 0. It may be one that the map adds.
  std::map<std::string, double> pad_values{};
  /// The fields that are joined, and not padded and stacked. Each comes with `<name>_offsets`: where each sample
  /// starts, and then where the last ends.
  std::vector<RaggedField> ragged{};
  /// For a field of integers, the ragged field that they index, as edges do nodes. Each sample's are shifted by its
  /// start in that.
  std::map<std::string, std::string> indexes{};
  /// These three and `masks` add to the roles that the dataset has. Under a joint key with their image, boxes and
  /// keypoints become float32 and follow each geometric step. A step that would leave them behind is refused.
  std::map<std::string, BoxFormat> boxes{};
  std::vector<std::string> keypoints{};
  /// The fields that have a row for each box, which goes when the box does.
  std::vector<std::string> per_box{};
};

/// One pass over a loader. It begins at its first `next`, and from then on older iterations of that loader throw.
class Iteration {
 public:
  /// Empty at the end. A bad sample throws at the batch that holds it, and the call after that gives the next batch.
  std::optional<Batch> next();

  /// What `next` is going to give, if that is ready and has no fault: for starting its copy to a GPU early. It does not
  /// wait, and the batch does not count as delivered.
  std::optional<Batch> peek();

 private:
  friend class Loader;
  Iteration(std::shared_ptr<detail::LoaderImpl> impl, std::uint64_t first_batch)
      : impl_(std::move(impl)), first_batch_(first_batch) {}

  std::shared_ptr<detail::LoaderImpl> impl_;
  std::uint64_t first_batch_;
  std::optional<std::uint64_t> number_;
  bool ended_ = false;
};

/// Turns a dataset into batches, which depend on the dataset, the options, the seed and the position, and never on the
/// number of workers or on timing. One thread at a time may iterate; `stats` and `close` are safe from any.
class Loader {
 public:
  /// For range-based `for`.
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Iteration iteration) : iteration_(std::move(iteration)), batch_(iteration_.next()) {}

    const Batch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_.reset();
      batch_ = iteration_.next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Iteration iteration_;
    std::optional<Batch> batch_;
  };

  /// Checks the options. Workers start with the first batch.
  explicit Loader(DatasetPtr dataset, const LoaderOptions& options = {});
  ~Loader();
  Loader(Loader&& other) noexcept = default;
  Loader& operator=(Loader&& other) noexcept;

  Iteration iterate() { return iterate_from(0); }
  /// Leaves out the batches before `first_batch`, without reading them: for a trainer that counts its own steps. A
  /// state from the middle of a pass that has just been loaded takes precedence.
  Iteration iterate_from(std::uint64_t first_batch) { return {impl_, first_batch}; }
  Iterator begin() { return Iterator(iterate()); }
  static std::default_sentinel_t end() { return {}; }

  /// Batches in a whole iteration, also where the next one resumes in the middle.
  std::uint64_t size() const;
  const DatasetPtr& dataset() const;
  const std::shared_ptr<Sampler>& sampler() const;
  std::size_t batch_size() const;

  /// The epoch advances when an iteration reports its end, until `set_epoch` has been called; then only `set_epoch`
  /// moves it. An iteration that begins in the same epoch as an earlier one is a new pass, with a new order and new
  /// draws.
  std::uint64_t epoch() const;
  /// The next iteration is the first pass of `epoch`, unless a state of that epoch has just been loaded.
  void set_epoch(std::uint64_t epoch);

  /// A checkpoint of the loader's position, as a few hundred bytes of JSON. Taken inside a loop, or after a `break`, it
  /// resumes at the first batch that was not delivered; taken after the loop has ended, at the next iteration.
  std::string state_dict() const;
  /// Adopts the state's position and seeds. With one of dlfeed's samplers, any rank's state loads on every rank, also
  /// with other numbers of ranks, workers or rows. Throws ArgumentError for a state of another sampler or dataset.
  void load_state_dict(std::string_view state);

  Stats stats() const;

  /// Stops the workers; the destructor does so too. A worker that is blocked in a read is detached after half a second,
  /// and keeps the dataset and its buffers alive. One that is in a transform or the map is waited for, up to
  /// `patience`.
  void close(std::optional<Seconds> patience = std::nullopt);

 private:
  std::shared_ptr<detail::LoaderImpl> impl_;
};

}  // namespace dlfeed

#pragma GCC visibility pop
