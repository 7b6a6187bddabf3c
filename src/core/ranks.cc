#include "core/ranks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <initializer_list>
#include <string_view>

#include "core/environment.h"
#include "core/fail.h"

namespace dlfeed {
namespace {

/// The names of one launcher's variables.
struct Launcher {
  const char* rank;
  const char* world_size;
  const char* local_rank;
  const char* local_size;
};

constexpr const char* kSlurmTasksPerNode = "SLURM_STEP_TASKS_PER_NODE";

std::atomic<ProcessGroup> process_group = nullptr;

bool is_set(const char* name) { return environment_variable(name).has_value(); }

/// The first of the variables that is set, or else the last.
const char* first_set(std::initializer_list<const char*> names) {
  return *std::find_if(names.begin(), names.end() - 1, is_set);
}

/// DeepSpeed and Lightning set a part of these, and LOCAL_SIZE is DeepSpeed's.
Launcher torchrun() { return {"RANK", "WORLD_SIZE", "LOCAL_RANK", first_set({"LOCAL_WORLD_SIZE", "LOCAL_SIZE"})}; }

Launcher open_mpi() {
  return {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"};
}

/// Intel MPI and Cray's MPI set these too.
Launcher mpich() {
  return {"PMI_RANK", "PMI_SIZE", first_set({"PMI_LOCAL_RANK", "MPI_LOCALRANKID"}),
          first_set({"PMI_LOCAL_SIZE", "MPI_LOCALNRANKS"})};
}

/// SLURM_NTASKS may be that of the whole allocation.
Launcher slurm() {
  return {"SLURM_PROCID", first_set({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}), "SLURM_LOCALID", kSlurmTasksPerNode};
}

/// The number in a variable. Empty if it is unset, or no number.
std::optional<std::uint64_t> lenient_number_in(const char* name) {
  return parse_number(environment_variable(name).value_or(""));
}

std::optional<std::uint64_t> number_in(const char* name) {
  const std::optional<std::uint64_t> number = lenient_number_in(name);
  if (!number && is_set(name))
    fail<ArgumentError>("{} is '{}', which is not a whole number. Correct it or unset it.", name,
                        *environment_variable(name));
  return number;
}

/// Slurm lists the tasks of all nodes, with repeats: "4(x2),3".
std::optional<std::uint64_t> slurm_tasks_on_this_node() {
  const std::string_view list = environment_variable(kSlurmTasksPerNode).value_or("");
  std::uint64_t node = number_in("SLURM_NODEID").value_or(0);
  for (const std::string_view item : split(list, ",")) {
    const std::size_t bracket = item.find("(x");
    const bool repeats = bracket != std::string_view::npos && item.ends_with(')');
    const auto tasks = parse_number(repeats ? item.substr(0, bracket) : item);
    const auto nodes = repeats ? parse_number(item.substr(bracket + 2, item.size() - bracket - 3)) : 1;
    if (!tasks || !nodes) fail<ArgumentError>("{} is '{}', which is not a list of counts.", kSlurmTasksPerNode, list);
    if (node < *nodes) return tasks;
    node -= *nodes;
  }
  return std::nullopt;
}

void require_less(const char* name, std::uint64_t value, const char* bound_name, std::uint64_t bound) {
  if (value >= bound) {
    fail<ArgumentError>("{} is {}, but must be less than {}, which is {}.", name, value, bound_name, bound);
  }
}

/// Where no variable tells: ranks that meet on this machine, or nowhere, are all here.
std::uint64_t guess_local_size(std::uint64_t world_size, std::uint64_t local_rank) {
  const std::string_view master = environment_variable("MASTER_ADDR").value_or("localhost");
  return master == "localhost" || master.starts_with("127.") || master == "::1" ? world_size : local_rank + 1;
}

/// `rank` is what the launcher's variable of that name says, or what stands in for it.
std::optional<Ranks> ranks_from(const Launcher& launcher, std::optional<std::uint64_t> rank) {
  const auto world_size = number_in(launcher.world_size);
  if (!rank && !world_size) return std::nullopt;
  if (!rank || !world_size) {
    fail<ArgumentError>(
        "{} is set but {} is not, so this process cannot tell its rank. Set both, or neither, or initialise "
        "torch.distributed first.",
        rank ? launcher.rank : launcher.world_size, rank ? launcher.world_size : launcher.rank);
  }
  require_less(launcher.rank, *rank, launcher.world_size, *world_size);

  const std::uint64_t local_rank = number_in(launcher.local_rank).value_or(0);
  require_less(launcher.local_rank, local_rank, launcher.world_size, *world_size);
  const auto told_size =
      launcher.local_size == kSlurmTasksPerNode ? slurm_tasks_on_this_node() : number_in(launcher.local_size);
  const std::uint64_t local_size = told_size.value_or(guess_local_size(*world_size, local_rank));
  require_less(launcher.local_rank, local_rank, launcher.local_size, local_size);
  if (local_size > *world_size) {
    fail<ArgumentError>("{} is {}, which is more than {}, {}.", launcher.local_size, local_size, launcher.world_size,
                        *world_size);
  }
  return Ranks{*rank, *world_size, local_rank, local_size};
}

std::optional<Ranks> ranks_from(const Launcher& launcher) { return ranks_from(launcher, number_in(launcher.rank)); }

/// Lightning's launcher sets no RANK, but the node's and the place on that node.
std::optional<std::uint64_t> rank_under_lightning() {
  if (is_set("RANK") || !is_set("WORLD_SIZE") || !is_set("NODE_RANK") || !is_set("LOCAL_RANK")) return std::nullopt;
  const std::uint64_t node = *number_in("NODE_RANK");
  const std::optional<std::uint64_t> local_size = number_in(torchrun().local_size);
  if (node != 0 && !local_size) return std::nullopt;
  return node * local_size.value_or(0) + *number_in("LOCAL_RANK");
}

/// A batch script and the shell of `salloc` have SLURM_PROCID and SLURM_NTASKS too, though each is a single process.
bool in_slurm_step() {
  // Slurm keeps the highest numbers for such steps.
  constexpr std::uint64_t kFirstReservedStep = 0xFFFFFFF0;
  constexpr std::array kNames = {"SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS", kSlurmTasksPerNode, "SLURM_STEP_NUM_NODES",
                                 "SLURM_STEP_NODELIST"};
  const char* const id = first_set({"SLURM_STEP_ID", "SLURM_STEPID"});
  if (is_set(id) && lenient_number_in(id).value_or(kFirstReservedStep) >= kFirstReservedStep) return false;
  return std::ranges::any_of(kNames, is_set);
}

std::optional<Ranks> ranks_from_launcher() {
  if (const auto rank = rank_under_lightning()) return ranks_from(torchrun(), rank);
  if (const auto ranks = ranks_from(torchrun())) return ranks;
  if (const auto ranks = ranks_from(open_mpi())) return ranks;
  // srun sets PMI's variables too, or a part of them, but only its own tell which ranks share a machine.
  const bool is_from_srun =
      in_slurm_step() && !is_set(mpich().local_rank) &&
      (!is_set("PMI_RANK") || environment_variable("PMI_RANK") == environment_variable("SLURM_PROCID")) &&
      (!is_set("PMI_SIZE") || environment_variable("PMI_SIZE") == environment_variable(slurm().world_size));
  return ranks_from(is_from_srun ? slurm() : mpich());
}

/// From whatever part of torchrun's variables is set.
LocalRanks guess_local_ranks(std::uint64_t world_size) {
  const std::uint64_t rank = lenient_number_in("LOCAL_RANK").value_or(0);
  const std::uint64_t size = lenient_number_in(torchrun().local_size).value_or(guess_local_size(world_size, rank));
  return {rank, std::max<std::uint64_t>(size, 1)};
}

/// A process group does not know which ranks share a machine.
Ranks with_local_ranks(Ranks group) {
  try {
    const std::optional<Ranks> launched = ranks_from_launcher();
    if (launched && launched->rank == group.rank && launched->world_size == group.world_size) return *launched;
  } catch (const ArgumentError&) {
    // Some frameworks set only a part of torchrun's variables. The group has told what they leave open.
  }
  const LocalRanks local = guess_local_ranks(group.world_size);
  return {group.rank, group.world_size, local.rank, local.size};
}

std::optional<Ranks> ranks_from_group() {
  const ProcessGroup ask = process_group;
  const std::optional<Ranks> group = ask != nullptr ? ask() : std::nullopt;
  return group ? std::optional(with_local_ranks(*group)) : std::nullopt;
}

}  // namespace

std::optional<Ranks> find_ranks() {
  const std::optional<Ranks> group = ranks_from_group();
  return group ? group : ranks_from_launcher();
}

Ranks stated_ranks() try {
  if (const std::optional<Ranks> group = ranks_from_group()) return *group;
  // Lightning's first process starts with no variables, and all of its processes must build the same loaders.
  return rank_under_lightning() ? Ranks{} : ranks_from_launcher().value_or(Ranks{});
} catch (const ArgumentError&) {
  return {};
}

LocalRanks local_ranks() try {
  const std::optional<Ranks> ranks = find_ranks();
  return ranks ? LocalRanks{ranks->local_rank, ranks->local_size} : LocalRanks{};
} catch (const ArgumentError&) {
  return guess_local_ranks(lenient_number_in("WORLD_SIZE").value_or(1));
}

void set_process_group(ProcessGroup group) { process_group = group; }

}  // namespace dlfeed
