#pragma once

#include <array>
#include <atomic>
#include <cstdint>

/// A bad mount, for the files whose paths start with `prefix`: it stands in for the C library's `pread`, `pwrite` and
/// `open`, to test the local file system itself. pytest runs with it preloaded, and `tests/python/faults.py` repeats
/// this layout. Faults above that layer come from `MemoryFileSystem`.
struct Faults {
  using Number = std::atomic<std::int64_t>;

  /// The rest is set before this, and nothing happens while it is 0.
  Number is_on;
  Number delay_microseconds;
  /// For all reads together.
  Number bytes_a_second;
  /// Each read is first interrupted, and then gives at most this many bytes.
  Number most_bytes;
  /// So many reads fail, with this code.
  Number failures;
  Number code;
  /// Reads fail with ESTALE until the next `open`.
  Number is_stale;
  Number is_hung;
  /// It passes for a FUSE mount, and counts the reads that find their descriptor in use.
  Number is_fuse;
  Number shared_reads;
  /// These two are for writes, to any file: they fail, or the process dies in the middle of that one.
  Number write_code;
  Number writes_to_live;

  Number reads;
  Number bytes_read;
  Number opens;
  Number in_flight;
  Number most_in_flight;

  std::array<char, 512> prefix;
};

extern "C" Faults faults;
