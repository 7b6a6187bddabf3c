#include "core/cpus.h"

#include "core/memory_share.h"
#include "tests/support/catch.h"
#include "tests/support/environment.h"
#include "tests/support/files.h"

using dlfeed::job_cpus;

TEST_CASE("the job's CPUs are the least that the machine and its control groups allow") {
  const TemporaryFolder root;
  write_file(root / "sys/devices/system/cpu/online", "0-31,64-95\n");
  CHECK(job_cpus(root.path()) == 64);

  SECTION("version 2") {
    write_file(root / "proc/self/cgroup", "0::/job_7/step_0/task_3\n");
    write_file(root / "sys/fs/cgroup/job_7/cpuset.cpus.effective", "0-15,20\n");
    write_file(root / "sys/fs/cgroup/job_7/step_0/cpu.max", "max 100000\n");
    write_file(root / "sys/fs/cgroup/job_7/step_0/task_3/cpuset.cpus.effective", "3\n");
    CHECK(job_cpus(root.path()) == 17);
    write_file(root / "sys/fs/cgroup/cpu.max", "250000 100000\n");
    CHECK(job_cpus(root.path()) == 3);
  }
  SECTION("version 1, in a container") {
    write_file(root / "proc/self/cgroup", "5:memory:/docker/ab\n4:cpu,cpuacct:/docker/ab\n");
    write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    CHECK(job_cpus(root.path()) == 64);
    write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "800000\n");
    CHECK(job_cpus(root.path()) == 8);
  }
}

TEST_CASE("a rank gets a CPU, however many share the machine") { CHECK(dlfeed::share_of_cpus(1'000'000) == 1); }

TEST_CASE("the job's memory is the least that its control groups allow") {
  const TemporaryFolder root;
  SECTION("version 2") {
    write_file(root / "proc/self/cgroup", "0::/job_7/step_0\n");
    write_file(root / "sys/fs/cgroup/job_7/step_0/memory.max", "max\n");
    write_file(root / "sys/fs/cgroup/job_7/memory.max", "50000000\n");
  }
  SECTION("version 1, in a container") {
    write_file(root / "proc/self/cgroup", "5:memory:/docker/ab\n");
    write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "50000000\n");
  }
  CHECK(dlfeed::job_memory(root.path()) == 50'000'000);
}

TEST_CASE("the ranks of a machine share its memory") {
  const std::uint64_t alone = dlfeed::share_of_memory();
  const Environment four_ranks = {{"RANK", "0"}, {"WORLD_SIZE", "8"}, {"LOCAL_WORLD_SIZE", "4"}};
  CHECK(dlfeed::share_of_memory() == alone / 4);
}
