#include "core/ranks.h"

#include <algorithm>
#include <array>
#include <atomic>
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

constexpr Launcher kTorchrun = {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"};
constexpr Launcher kOpenMpi = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                               "OMPI_COMM_WORLD_LOCAL_SIZE"};
constexpr Launcher kSlurm = {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"};

std::atomic<ProcessGroup> process_group = nullptr;

std::optional<std::uint64_t> number_in(const char* name) {
  const std::optional<std::string_view> text = environment_variable(name);
  if (!text) return std::nullopt;
  const std::optional<std::uint64_t> number = parse_number(*text);
  if (!number) fail<ArgumentError>("{} is '{}', which is not a whole number. Correct it or unset it.", name, *text);
  return number;
}

/// Slurm lists the tasks of all nodes, with repeats: "4(x2),3".
std::optional<std::uint64_t> slurm_tasks_on_this_node() {
  const std::string_view whole = environment_variable(kSlurm.local_size).value_or("");
  std::uint64_t node = number_in("SLURM_NODEID").value_or(0);
  for (std::string_view list = whole; !list.empty();) {
    const std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    const std::size_t bracket = item.find("(x");
    const bool repeats = bracket != std::string_view::npos && item.ends_with(')');
    const auto tasks = parse_number(repeats ? item.substr(0, bracket) : item);
    const auto nodes = repeats ? parse_number(item.substr(bracket + 2, item.size() - bracket - 3)) : 1;
    if (!tasks || !nodes) fail<ArgumentError>("{} is '{}', which is not a list of counts.", kSlurm.local_size, whole);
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

std::optional<Ranks> ranks_from(const Launcher& launcher) {
  const auto rank = number_in(launcher.rank);
  const auto world_size = number_in(launcher.world_size);
  if (!rank && !world_size) return std::nullopt;
  if (!rank || !world_size) {
    fail<ArgumentError>("{} is set but {} is not, so this process cannot tell its rank. Set both, or neither.",
                        rank ? launcher.rank : launcher.world_size, rank ? launcher.world_size : launcher.rank);
  }
  require_less(launcher.rank, *rank, launcher.world_size, *world_size);

  const std::uint64_t local_rank = number_in(launcher.local_rank).value_or(0);
  require_less(launcher.local_rank, local_rank, launcher.world_size, *world_size);
  const auto told_size = &launcher == &kSlurm ? slurm_tasks_on_this_node() : number_in(launcher.local_size);
  const std::uint64_t local_size = told_size.value_or(guess_local_size(*world_size, local_rank));
  require_less(launcher.local_rank, local_rank, launcher.local_size, local_size);
  if (local_size > *world_size) {
    fail<ArgumentError>("{} is {}, which is more than {}, {}.", launcher.local_size, local_size, launcher.world_size,
                        *world_size);
  }
  return Ranks{*rank, *world_size, local_rank, local_size};
}

/// A batch script has SLURM_PROCID and SLURM_NTASKS too, though it is a single process.
bool in_slurm_step() {
  constexpr std::array kNames = {"SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
                                 "SLURM_STEP_NUM_NODES", "SLURM_STEP_NODELIST"};
  return std::ranges::any_of(kNames, [](const char* name) { return environment_variable(name).has_value(); });
}

std::optional<Ranks> ranks_from_launcher() {
  if (const auto ranks = ranks_from(kTorchrun)) return ranks;
  if (const auto ranks = ranks_from(kOpenMpi)) return ranks;
  return in_slurm_step() ? ranks_from(kSlurm) : std::nullopt;
}

/// A process group does not know which ranks share a machine.
Ranks with_local_ranks(Ranks group) {
  try {
    const std::optional<Ranks> launched = ranks_from_launcher();
    if (launched && launched->rank == group.rank && launched->world_size == group.world_size) return *launched;
  } catch (const ArgumentError&) {
    // Some frameworks set only a part of torchrun's variables. The group has told what they leave open.
  }
  group.local_rank = number_in(kTorchrun.local_rank).value_or(0);
  group.local_size = std::max<std::uint64_t>(
      number_in(kTorchrun.local_size).value_or(guess_local_size(group.world_size, group.local_rank)), 1);
  return group;
}

}  // namespace

std::optional<Ranks> find_ranks() {
  const ProcessGroup ask = process_group;
  if (const std::optional<Ranks> group = ask != nullptr ? ask() : std::nullopt) return with_local_ranks(*group);
  return ranks_from_launcher();
}

void set_process_group(ProcessGroup group) { process_group = group; }

}  // namespace dlfeed
