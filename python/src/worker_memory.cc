// The memory of `dlfeed.torch`'s worker processes: what they share with the trainer, and their heap.

#include <malloc.h>
#include <nanobind/ndarray.h>
#include <sys/mman.h>

#include <cerrno>
#include <memory>

#include "core/fail.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;
using Array = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>, nb::c_contig>;

/// Python's `os.memfd_create` is missing from builds for an old glibc, such as conda's.
int create_shared_file() {
  const int file = memfd_create("dlfeed", MFD_CLOEXEC);
  if (file < 0) fail("Cannot make shared memory: {}.", system_message(errno));
  return file;
}

/// Python's own `mmap` would keep a file descriptor for each mapping, and a script may hold thousands of batches.
Array map_shared(int file, std::int64_t offset, std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (memory == MAP_FAILED) fail("Cannot map {} bytes of shared memory: {}.", bytes, system_message(errno));
  const auto* const owner = new std::shared_ptr<void>(memory, [bytes](void* mapped) { munmap(mapped, bytes); });
  return {memory, {bytes}, nb::capsule(owner, [](void* held) noexcept {
            delete static_cast<std::shared_ptr<void>*>(held);
          })};
}

/// Gives the pages of a whole mapping back to the system, for all processes.
void discard_pages(const Array& mapping) { madvise(mapping.data(), mapping.size(), MADV_REMOVE); }

/// By default glibc gives a batch's samples back to the system when they are freed, and faults them in again for the
/// next batch.
void keep_freed_memory() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe): a new worker calls this before it starts any thread.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

void bind_worker_memory(nb::module_& module) {
  module.def("create_shared_file", create_shared_file);
  module.def("map_shared", map_shared, "file"_a, "offset"_a, "size"_a);
  module.def("discard_pages", discard_pages, "mapping"_a.noconvert());
  module.def("keep_freed_memory", keep_freed_memory);
  module.def("release_freed_memory", release_freed_memory);
}

}  // namespace dlfeed::python
