#include "tune/recoding.h"

#include <algorithm>

#include "core/fail.h"
#include "core/index.h"
#include "core/roles.h"
#include "core/seek_aids.h"
#include "dataset/reading.h"
#include "dataset/recode.h"
#include "dlfeed/samplers.h"
#include "loader/pipeline_config.h"

namespace dlfeed::tuning {
namespace {

constexpr std::uint64_t kMostSamples = 32;
constexpr Seconds kMostTime{0.7};

class InMemory final : public Dataset {
 public:
  InMemory(Schema schema, const Limits& limits) : schema_(std::move(schema)), limits_(limits) {}

  std::uint64_t size() const override { return samples_.size(); }
  const Schema& schema() const override { return schema_; }
  Limits limits() const override { return limits_; }
  void read(ReadContext& context) const override { std::ranges::copy(samples_[context.index], context.values.begin()); }

  void add(std::span<const Value> values) {
    samples_.emplace_back();
    for (const Value& value : values) {
      samples_.back().push_back(value.copy_to(memory_));
      const Bytes index = detail::SeekAids::of(value).stored_index;
      detail::SeekAids{Value::bytes(index).copy_to(memory_).data()}.attach_to(samples_.back().back(), memory_);
      bytes += static_cast<double>(value.data().size());
    }
  }

  double bytes = 0;

 private:
  Schema schema_;
  Limits limits_;
  Scratch memory_;
  std::vector<std::vector<Value>> samples_;
};

std::string caveat_on_roles(const Schema& stored, const Schema& in_loader) {
  std::vector<std::string> names = possible_boxes(in_loader);
  for (std::size_t i = 0; i < stored.fields.size(); ++i) {
    const Field& field = in_loader.fields[i];
    if (field.kind == Kind::kArray && field.annotation.role != stored.fields[i].annotation.role)
      names.push_back(field.name);
  }
  if (names.empty()) return "";
  return fmt::format(
      " If {} is in pixels, it would no longer fit: also give its role, with --boxes, --keypoints or --masks.",
      quoted_list(names, std::identity()));
}

/// Empty where the options change no image.
std::optional<Recoding> try_recoding(const Dataset& dataset, const LoaderOptions& loader, const ConvertOptions& options,
                                     const detail::Clock& clock) try {
  const Schema schema = with_roles(dataset.schema(), detail::roles_in(loader));
  if (std::ranges::count(schema.fields, Kind::kImage, &Field::kind) == 0) return std::nullopt;
  const std::array versions = {std::make_shared<InMemory>(schema, dataset.limits()),
                               std::make_shared<InMemory>(recoded_schema(schema, options), dataset.limits())};
  std::uint64_t recoded = 0;
  std::vector<Value> values(dataset.schema().fields.size());
  Scratch scratch;
  const detail::TimePoint start = clock.now();
  for (const std::uint64_t index : spread_over(dataset.size(), kMostSamples)) {
    if (clock.now() - start >= kMostTime) break;
    scratch.reset();
    read_checked(dataset, {index, all_fields(dataset.schema()), values, scratch});
    // Both get seek indices, so that the gain is that of the options alone.
    check_and_recode(schema, values, {}, dataset.limits(), scratch);
    versions[0]->add(values);
    recoded += check_and_recode(schema, values, options, dataset.limits(), scratch);
    versions[1]->add(values);
  }
  if (recoded == 0) return std::nullopt;

  std::array<Seconds, 2> least = {Seconds::max(), Seconds::max()};
  double slow_share = 0;
  for (std::size_t turn = 0; turn < 6 && (turn < 2 || clock.now() - start < 2 * kMostTime); ++turn) {
    const auto alone =
        std::make_shared<DistributedSampler>(versions[turn % 2], RankOptions{.rank = 0, .world_size = 1});
    Loader trial(versions[turn % 2], {.sampler = alone,
                                      .transforms = loader.transforms,
                                      .map = loader.map,
                                      .fields = loader.fields,
                                      .num_workers = 0,
                                      .channels_first = loader.channels_first});
    const detail::TimePoint begin = clock.now();
    for (Iteration iteration = trial.iterate(); iteration.next();) {
    }
    least[turn % 2] = std::min<Seconds>(least[turn % 2], clock.now() - begin);
    if (turn % 2 == 0) slow_share = trial.stats().slow_images.share;
  }
  return Recoding{least[0] / least[1], versions[0]->bytes / versions[1]->bytes, slow_share};
} catch (const Error&) {
  // A bad sample, or steps that need the images as large as they are.
  return std::nullopt;
}

}  // namespace

std::optional<Shrinking> try_shrinking(const Dataset& dataset, const LoaderOptions& loader, std::int64_t side_in_batch,
                                       const detail::Clock& clock) {
  if (side_in_batch == 0) return std::nullopt;
  // This leaves a photo of the usual shape a shorter side of 8/7 of the batch's, as evaluation wants.
  const int max_side = static_cast<int>(round_up<std::int64_t>(side_in_batch * 3 / 2, 32));
  const std::optional<Recoding> recoding = try_recoding(dataset, loader, {.max_side = max_side}, clock);
  if (!recoding) return std::nullopt;
  return Shrinking{*recoding, max_side,
                   caveat_on_roles(dataset.schema(), with_roles(dataset.schema(), detail::roles_in(loader)))};
}

std::optional<Recoding> try_repacking(const Dataset& dataset, const LoaderOptions& loader, const detail::Clock& clock) {
  return try_recoding(dataset, loader, {.repack = true}, clock);
}

}  // namespace dlfeed::tuning
