#pragma once

#include <any>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/opaque.h"
#include "dlfeed/schema.h"
#include "dlfeed/tensor.h"

/// What `cudaStream_t` and `CUstream` point to.
struct CUstream_st;

#pragma GCC visibility push(default)

namespace dlfeed {

/// Samples stacked along a new first axis. The loader reuses a tensor's memory only when the last copy of the tensor
/// has gone, so a batch stays valid for as long as it is kept, also after its loader has ended.
class Batch {
 public:
  struct Entry {
    std::string name{};
    /// `kArray` has the tensor, or views; the other kinds have a string for each row.
    Kind kind = Kind::kArray;
    std::optional<Tensor> tensor{};
    std::vector<std::string> strings{};
    std::vector<Tensor> views{};
  };

  Batch() = default;
  Batch(std::size_t rows, std::vector<Entry> entries, std::vector<std::weak_ptr<detail::Lease>> leases,
        std::any collated = {});

  std::size_t rows() const { return rows_; }
  bool contains(std::string_view name) const;

  /// `operator[]`, `strings` and `views` throw ArgumentError if the field is missing, or of another kind.
  const Tensor& operator[](std::string_view name) const;
  const std::vector<std::string>& strings(std::string_view name) const;
  const std::vector<Tensor>& views(std::string_view name) const;

  /// What the loader's `collate` has made, if it has one.
  const std::any& collated() const { return collated_; }

  /// Iterates over the entries in field order.
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  /// Keeps the memory from being reused or freed until the work now queued on `stream` is done. Call it after queueing
  /// asynchronous copies; then the batch may be dropped at once. It does not wait, and with no GPU it does nothing.
  void release_after(CUstream_st* stream) const;

 private:
  const Entry& entry(std::string_view name) const;

  std::size_t rows_ = 0;
  std::vector<Entry> entries_;
  std::vector<std::weak_ptr<detail::Lease>> leases_;
  std::any collated_;
};

}  // namespace dlfeed

#pragma GCC visibility pop
