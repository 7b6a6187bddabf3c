#include "dlfeed/tensor.h"

#include <dlpack/dlpack.h>

#include <vector>

#include "core/half.h"
#include "dlfeed/allocator.h"
#include "dlfeed/error.h"
#include "dlfeed/value.h"
#include "tests/support/catch.h"

using namespace dlfeed;

TEST_CASE("a DLPack tensor holds the memory until its deleter is called") {
  std::shared_ptr<std::byte> memory = plain_allocator()->allocate({.bytes = 48});
  const std::weak_ptr<std::byte> watched = memory;
  DLManagedTensor* const managed = Tensor(std::move(memory), DType::kBFloat16, {2, 3, 4}).to_dlpack();

  const DLTensor& tensor = managed->dl_tensor;
  CHECK(tensor.data == watched.lock().get());
  CHECK(tensor.device.device_type == kDLCPU);
  CHECK((tensor.dtype.code == kDLBfloat && tensor.dtype.bits == 16 && tensor.dtype.lanes == 1));
  CHECK(std::vector(tensor.shape, tensor.shape + tensor.ndim) == std::vector<std::int64_t>{2, 3, 4});
  CHECK(std::vector(tensor.strides, tensor.strides + tensor.ndim) == std::vector<std::int64_t>{12, 4, 1});
  managed->deleter(managed);
  CHECK(watched.expired());
}

TEST_CASE("the wrong type or size is an error, and no reinterpretation") {
  const Tensor tensor(plain_allocator()->allocate({.bytes = 8}), DType::kInt64, {1});
  CHECK(tensor.as<std::int64_t>().size() == 1);
  CHECK(message_of<ArgumentError>([&] { tensor.as<double>(); }) == "The elements are int64, not float64.");
  CHECK_THROWS_AS(Value::array(DType::kInt32, {3}, tensor.data()), ArgumentError);
  CHECK_THROWS_AS(Value::array(DType::kUInt8, {std::int64_t{1} << 32, std::int64_t{1} << 32}, {}), ArgumentError);
}

TEST_CASE("bfloat16 rounds to nearest, and ties to even") {
  // From 256 to 512 its steps are 2.
  for (const auto& [value, rounded] :
       {std::pair{257.0F, 256.0F}, {259.0F, 260.0F}, {257.1F, 258.0F}, {-258.9F, -258.0F}}) {
    CHECK(to_float(to_bfloat16(value)) == rounded);
  }
}

TEST_CASE("pieces of scratch memory are aligned, apart, and stay put while it grows") {
  Scratch scratch;
  for (int sample = 0; sample < 3; ++sample, scratch.reset()) {
    std::vector<std::span<std::uint8_t>> pieces;
    for (std::size_t size = 1; size < 3'000'000; size *= 3) {
      pieces.push_back(scratch.allocate<std::uint8_t>(size));
      std::ranges::fill(pieces.back(), pieces.size());
    }
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      CHECK(reinterpret_cast<std::uintptr_t>(pieces[i].data()) % 64 == 0);
      CHECK(std::ranges::count(pieces[i], i + 1) == std::ssize(pieces[i]));
    }
  }
}
