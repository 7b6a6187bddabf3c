#include "dlfeed/samplers.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "core/ranks.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "samplers/rank_schedule.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

template <typename T>
using Numbers = nb::ndarray<const T, nb::ndim<1>, nb::c_contig>;
using Count = std::optional<std::uint64_t>;

template <typename T>
std::span<const T> span_of(const Numbers<T>& numbers) {
  return {numbers.data(), numbers.size()};
}

template <typename S>
SamplerHandle held(S sampler) {
  return {std::make_shared<S>(std::move(sampler))};
}

std::optional<Ranks> ask_torch() {
  const Gil gil;
  const auto group = nb::cast<std::optional<std::pair<std::uint64_t, std::uint64_t>>>(
      call(nb::module_::import_("dlfeed._ranks").attr("torch_group")));
  return group ? std::optional(Ranks{group->first, group->second}) : std::nullopt;
}

std::vector<std::uint64_t> read_indices(const Order& order, std::uint64_t place, std::size_t count) {
  std::vector<std::uint64_t> indices(count);
  indices.resize(order.read(place, indices));
  return indices;
}

/// One pass of a sampler that is used without a loader, batch by batch.
class BatchPass {
 public:
  BatchPass(const SamplerHandle& handle, const samplers::Batching& batching)
      : sharded_(handle.sampler->sharded()),
        start_(sharded_->epochs().begin_iteration(sharded_->ranks().world_size, batching.batch_size,
                                                  sharded_->epoch_may_advance())),
        schedule_(*sharded_, start_.position, batching) {}

  /// Empty at the end.
  std::vector<std::uint64_t> next() {
    std::vector<samplers::Row> rows;
    if (!schedule_.next_batch(rows)) sharded_->epochs().end_iteration(start_.iteration);
    std::vector<std::uint64_t> indices(rows.size());
    std::ranges::transform(rows, indices.begin(), &samplers::Row::index);
    return indices;
  }

 private:
  std::shared_ptr<samplers::ShardedSampler> sharded_;
  samplers::EpochTracker::Start start_;
  samplers::RankSchedule schedule_;
};

std::uint64_t count_batches(const SamplerHandle& self, std::size_t batch_size, LastBatch last_batch) {
  samplers::ShardedSampler& sharded = *self.sampler->sharded();
  const samplers::OrderKey next = sharded.epochs().next().order_key;
  const samplers::Position start = {.order_key = {next.seed, next.epoch, sharded.ranks().world_size, batch_size}};
  return samplers::RankSchedule(sharded, start, {batch_size, last_batch}).batches();
}

void bind_makers(nb::module_& module) {
  module.def(
      "distributed_sampler",
      [](std::uint64_t size, const RankOptions& ranks, bool shuffle, bool like_torch) {
        return held(DistributedSampler(size, ranks, {shuffle, like_torch}));
      },
      "size"_a, "ranks"_a, "shuffle"_a, "like_torch"_a);
  module.def(
      "distributed_random_sampler",
      [](std::uint64_t size, const RankOptions& ranks) { return held(DistributedRandomSampler(size, ranks)); },
      "size"_a, "ranks"_a);
  module.def(
      "weighted_sampler",
      [](const Numbers<double>& weights, const RankOptions& ranks, Count draws) {
        return held(WeightedSampler(span_of(weights), ranks, {draws}));
      },
      "weights"_a, "ranks"_a, "draws"_a.none());
  module.def(
      "mixture_sampler",
      [](const std::vector<std::uint64_t>& sizes, const std::vector<double>& weights, const RankOptions& ranks,
         Count draws) {
        return held(MixtureSampler({sizes.begin(), sizes.end()}, weights, ranks, {draws}));
      },
      "sizes"_a, "weights"_a, "ranks"_a, "draws"_a.none());
  module.def(
      "bucket_sampler",
      [](const Numbers<std::uint64_t>& lengths, const RankOptions& ranks, Count max_tokens, std::uint64_t multiple) {
        return held(BucketSampler({lengths.data(), lengths.data() + lengths.size()}, ranks, {max_tokens, multiple}));
      },
      "lengths"_a, "ranks"_a, "max_tokens"_a.none(), "multiple"_a);
  module.def(
      "block_sampler",
      [](std::uint64_t size, const DatasetHandle* dataset, const RankOptions& ranks, Count block_size, Count window) {
        return held(BlockSampler(dataset != nullptr ? Population(dataset->dataset) : Population(size), ranks,
                                 {block_size, window}));
      },
      "size"_a, "dataset"_a.none(), "ranks"_a, "block_size"_a.none(), "window"_a.none());
}

}  // namespace

void bind_samplers(nb::module_& module) {
  set_process_group(ask_torch);
  nb::enum_<LastBatch>(module, "LastBatch")
      .value("keep", LastBatch::kKeep)
      .value("drop", LastBatch::kDrop)
      .value("pad", LastBatch::kPad);
  nb::enum_<Tail>(module, "Tail").value("pad", Tail::kPad).value("drop", Tail::kDrop).value("exact", Tail::kExact);
  nb::class_<RankOptions>(module, "RankOptions")
      .def(nb::init<std::uint64_t, Count, Count, Tail>(), "seed"_a, "rank"_a.none(), "world_size"_a.none(), "tail"_a);
  nb::class_<Order>(module, "Order").def("read", read_indices, "place"_a, "count"_a);
  nb::class_<SamplerHandle>(module, "Sampler")
      .def(
          "size", [](const SamplerHandle& self) { return self.sampler->size(); }, nb::call_guard<NoGil>())
      .def("count_batches", count_batches, "batch_size"_a, "last_batch"_a, nb::call_guard<NoGil>())
      .def(
          "next_pass", [](SamplerHandle& self) { return self.sampler->next_pass(); }, nb::call_guard<NoGil>())
      .def("epoch", [](const SamplerHandle& self) { return self.sampler->epoch().value(); })
      .def(
          "set_epoch", [](SamplerHandle& self, std::uint64_t epoch) { self.sampler->set_epoch(epoch); }, "epoch"_a)
      .def("rank", [](const SamplerHandle& self) { return self.sampler->rank(); })
      .def("world_size", [](const SamplerHandle& self) { return self.sampler->world_size(); })
      .def("bookmark",
           [](const SamplerHandle& self) {
             const samplers::EpochTracker& epochs = self.sampler->sharded()->epochs();
             return std::pair(std::pair(epochs.next().order_key.epoch, epochs.next().pass),
                              epochs.checkpoint().is_epoch_manual);
           })
      .def(
          "restore",
          [](SamplerHandle& self, std::pair<std::uint64_t, std::uint64_t> next, bool is_epoch_manual) {
            samplers::ShardedSampler& sharded = *self.sampler->sharded();
            if (is_epoch_manual) sharded.set_epoch(next.first);
            sharded.epochs().restore({sharded.epochs().next().at(next.first, next.second), is_epoch_manual},
                                     /*outlasts_set_epoch=*/false);
          },
          "next"_a, "is_set_by_hand"_a);
  nb::class_<BatchPass>(module, "BatchPass")
      .def(
          "__init__",
          [](BatchPass* self, const SamplerHandle& sampler, std::size_t batch_size, LastBatch last_batch) {
            new (self) BatchPass(sampler, {batch_size, last_batch});
          },
          "sampler"_a, "batch_size"_a, "last_batch"_a)
      .def("next", &BatchPass::next, nb::lock_self());
  bind_makers(module);
}

}  // namespace dlfeed::python
