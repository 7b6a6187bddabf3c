#include "core/ranks.h"

#include <vector>

#include "dlfeed/error.h"
#include "tests/support/catch.h"
#include "tests/support/environment.h"

namespace {

using Found = std::vector<std::uint64_t>;

Found found() {
  const dlfeed::Ranks ranks = dlfeed::current_ranks();
  return {ranks.rank, ranks.world_size, ranks.local_rank, ranks.local_size};
}

}  // namespace

TEST_CASE("torchrun comes before Open MPI, and that before Slurm, and they are never mixed") {
  CHECK(found() == Found{0, 1, 0, 1});
  const Environment batch_script = {
      {"SLURM_PROCID", "9"}, {"SLURM_NTASKS", "11"}, {"SLURM_LOCALID", "1"}, {"SLURM_NODEID", "2"}};
  CHECK(found() == Found{0, 1, 0, 1});
  const Environment step = {{"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}};
  CHECK(found() == Found{9, 11, 1, 3});
  const Environment mpi = {{"OMPI_COMM_WORLD_RANK", "5"},
                           {"OMPI_COMM_WORLD_SIZE", "8"},
                           {"OMPI_COMM_WORLD_LOCAL_RANK", "1"},
                           {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}};
  CHECK(found() == Found{5, 8, 1, 4});
  const Environment torchrun = {{"RANK", "2"}, {"WORLD_SIZE", "3"}};
  CHECK(found() == Found{2, 3, 0, 3});
  const Environment elsewhere = {{"MASTER_ADDR", "node-0"}};
  CHECK(found() == Found{2, 3, 0, 1});
}

TEST_CASE("the shell of salloc is no rank") {
  const Environment shell = {{"SLURM_STEP_ID", "4294967290"},
                             {"SLURM_PROCID", "0"},
                             {"SLURM_LOCALID", "0"},
                             {"SLURM_NTASKS", "4"},
                             {"SLURM_STEP_NUM_TASKS", "1"}};
  CHECK(found() == Found{0, 1, 0, 1});
}

TEST_CASE("MPICH's ranks are found, also where its launcher runs inside a step of Slurm") {
  const Environment mpich = {{"PMI_RANK", "5"}, {"PMI_SIZE", "8"}, {"MPI_LOCALRANKID", "1"}, {"MPI_LOCALNRANKS", "4"}};
  CHECK(found() == Found{5, 8, 1, 4});
  const Environment step = {{"SLURM_STEP_ID", "0"}, {"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}};
  CHECK(found() == Found{5, 8, 1, 4});
}

TEST_CASE("DeepSpeed tells the ranks of a machine in a variable of its own") {
  const Environment deepspeed = {
      {"RANK", "5"}, {"WORLD_SIZE", "8"}, {"LOCAL_RANK", "1"}, {"LOCAL_SIZE", "4"}, {"MASTER_ADDR", "node-0"}};
  CHECK(found() == Found{5, 8, 1, 4});
}

TEST_CASE("Lightning's launcher gives a rank where its variables suffice") {
  const Environment first_node = {{"WORLD_SIZE", "4"}, {"NODE_RANK", "0"}, {"LOCAL_RANK", "1"}};
  CHECK(found() == Found{1, 4, 1, 4});
  const Environment second_node = {{"NODE_RANK", "1"}};
  CHECK(has(message_of<dlfeed::ArgumentError>(found), "RANK is not"));
  CHECK(dlfeed::local_ranks().rank == 1);
}

TEST_CASE("half-set or contradictory variables are an error that names them") {
  const auto error_with = [](const Environment& /*environment*/) { return message_of<dlfeed::ArgumentError>(found); };
  CHECK(has(error_with({{"RANK", "1"}}), "RANK is set but WORLD_SIZE is not"));
  CHECK(has(error_with({{"OMPI_COMM_WORLD_SIZE", "2"}}), "OMPI_COMM_WORLD_RANK is not"));
  CHECK(has(error_with({{"RANK", "2"}, {"WORLD_SIZE", "2"}}), "RANK is 2, but must be less than WORLD_SIZE"));
  CHECK(has(error_with({{"RANK", "one"}, {"WORLD_SIZE", "2"}}), "RANK is 'one'"));
  CHECK(has(error_with({{"RANK", "0"}, {"WORLD_SIZE", "2"}, {"LOCAL_WORLD_SIZE", "4"}}), "LOCAL_WORLD_SIZE is 4"));
  CHECK(has(error_with({{"RANK", "0"}, {"WORLD_SIZE", "4"}, {"LOCAL_RANK", "2"}, {"LOCAL_WORLD_SIZE", "2"}}),
            "LOCAL_RANK is 2"));
}
