// Run by mpirun: checks that the ranks, which each sampler finds by itself, cover a dataset once and in equal steps,
// also when they resume in mid-epoch from rank 0's state.

#include <mpi.h>

#include <algorithm>
#include <iostream>
#include <numeric>

#include "tests/support/datasets.h"

namespace {

constexpr int kSamples = 1003;

std::string state_of_rank_0(const dlfeed::Loader& loader) {
  std::string state = loader.state_dict();
  state.resize(1000, ' ');
  MPI_Bcast(state.data(), static_cast<int>(state.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  return state;
}

bool covers_once(const std::shared_ptr<dlfeed::RankSampler>& sampler, bool draws_with_replacement = false) {
  std::vector<int> seen(kSamples);
  int steps = 0;
  std::string state;
  for (const bool resumes : {false, true}) {
    dlfeed::Loader loader(numbers(kSamples), {.batch_size = 8, .sampler = sampler, .fields = {"x", "_valid"}});
    if (resumes) loader.load_state_dict(state);
    for (const dlfeed::Batch& batch : loader) {
      for (std::size_t row = 0; row < batch.rows(); ++row) {
        seen.at(values_of(batch)[row]) += batch["_valid"].as<bool>()[row] ? 1 : 0;
      }
      if (++steps == 5) break;
    }
    state = state_of_rank_0(loader);
  }

  std::array<int, 2> most_and_fewest = {steps, -steps};
  MPI_Allreduce(MPI_IN_PLACE, seen.data(), kSamples, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, most_and_fewest.data(), 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  const bool is_covered = draws_with_replacement ? std::accumulate(seen.begin(), seen.end(), 0) == kSamples
                                                 : std::ranges::count(seen, 1) == kSamples;
  return is_covered && most_and_fewest[0] == -most_and_fewest[1];
}

}  // namespace

int main(int argc, char** argv) {
  using namespace dlfeed;
  MPI_Init(&argc, &argv);
  std::vector<std::uint64_t> lengths(kSamples);
  std::iota(lengths.begin(), lengths.end(), 1);
  const auto first = std::make_shared<DistributedSampler>(kSamples);
  const std::array results = {
      covers_once(first), covers_once(std::make_shared<DistributedRandomSampler>(kSamples)),
      covers_once(std::make_shared<WeightedSampler>(std::vector<double>(kSamples, 1)), true),
      covers_once(std::make_shared<BucketSampler>(lengths, RankOptions{}, BucketOptions{.max_tokens = 4000})),
      covers_once(std::make_shared<BlockSampler>(kSamples))};
  if (first->rank() == 0) {
    std::cout << std::ranges::count(results, true) << " samplers cover once on " << first->world_size() << " ranks\n";
  }
  MPI_Finalize();
}
