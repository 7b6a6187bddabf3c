// Preloaded into sshfs, this lets it have as many requests in flight as an NFS client has. By itself it serves 10 at a
// time, and has no option for more, so that at 10 ms no reader could get a thousand samples a second.

#define FUSE_USE_VERSION 312

#include <dlfcn.h>
#include <fuse.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace {

constexpr unsigned kRequests = 128;

void* (*start_sshfs)(fuse_conn_info*, fuse_config*) = nullptr;

void* start(fuse_conn_info* connection, fuse_config* config) {
  connection->max_background = connection->congestion_threshold = kRequests;
  return start_sshfs(connection, config);
}

}  // namespace

// These stand in for the calls of libfuse 3.1, which sshfs makes. The header gives their names to newer ones.
fuse* make_file_system(fuse_args* arguments, const fuse_operations* operations, std::size_t size,
                       void* data) asm("fuse_new");
int run_on_threads(fuse* system, int clone_descriptor) asm("fuse_loop_mt_31");

fuse* make_file_system(fuse_args* arguments, const fuse_operations* operations, std::size_t size, void* data) {
  fuse_operations wider{};
  std::memcpy(&wider, operations, std::min(size, sizeof(wider)));
  start_sshfs = std::exchange(wider.init, start);
  return reinterpret_cast<decltype(make_file_system)*>(dlsym(RTLD_NEXT, "fuse_new"))(
      arguments, &wider, std::min(size, sizeof(wider)), data);
}

int run_on_threads(fuse* system, int /*clone_descriptor*/) {
  fuse_loop_config* const config = fuse_loop_cfg_create();
  fuse_loop_cfg_set_max_threads(config, kRequests);
  return fuse_loop_mt(system, config);
}
