// A dataset of your own, which is read ahead on slow storage: own-dataset CIFAR_10_BATCH.bin [LATENCY_MS]

#include <dlfeed/dlfeed.h>

#include <iostream>
#include <thread>

/// CIFAR-10's binary format. Each record is a label of one byte, and then three planes of 32 by 32 pixels.
class Cifar10 : public dlfeed::Dataset {
 public:
  explicit Cifar10(dlfeed::FilePtr file) : file_(std::move(file)) {}

  std::uint64_t size() const override { return file_->size() / kRecordBytes; }
  const dlfeed::Schema& schema() const override { return schema_; }

  void read(dlfeed::ReadContext& context) const override {
    // Through `context.io`, the read finds the bytes that were fetched ahead.
    const std::span<const std::byte> record = file_->read(extent_of(context.index), context.scratch, context.io);
    context.values[0] = dlfeed::Value::array(dlfeed::DType::kUInt8, {3, 32, 32}, record.subspan(1));
    context.values[1] = dlfeed::Value::array(dlfeed::DType::kUInt8, {}, record.first(1));
    context.bytes_read += record.size();
  }

  // These two are optional. They let the loader read ahead of its workers, and on into the next epoch.
  void locate(dlfeed::ReadContext& context, dlfeed::ReadRequests& requests) const override {
    requests.add(*file_, extent_of(context.index));
  }
  bool is_repeatable() const override { return true; }

 private:
  static constexpr std::uint64_t kRecordBytes = 1 + 3 * 32 * 32;
  static dlfeed::Extent extent_of(std::uint64_t index) { return {index * kRecordBytes, kRecordBytes}; }

  dlfeed::FilePtr file_;
  dlfeed::Schema schema_{.fields = {{.name = "image", .shape = {3, 32, 32}}, {.name = "label"}}};
};

/// Delays each read of a file, as a network would.
class SlowFile : public dlfeed::RandomAccessFile {
 public:
  SlowFile(dlfeed::FilePtr file, std::chrono::milliseconds latency)
      : RandomAccessFile(file->path(), file->info()), file_(std::move(file)), latency_(latency) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const dlfeed::IoContext& io) const override {
    std::this_thread::sleep_for(latency_);
    file_->read_at(offset, into, io);
  }

 private:
  dlfeed::FilePtr file_;
  std::chrono::milliseconds latency_;
};

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw dlfeed::ArgumentError("usage: own-dataset CIFAR_10_BATCH.bin [LATENCY_MS]");
  dlfeed::FilePtr file = dlfeed::with_retries(dlfeed::local_file_system())->open(argv[1]);
  if (argc == 3) file = std::make_shared<SlowFile>(file, std::chrono::milliseconds(std::stoi(argv[2])));

  dlfeed::Loader loader(std::make_shared<Cifar10>(file), {.batch_size = 64, .shuffle = true});
  std::size_t images = 0;
  for (const dlfeed::Batch& batch : loader) images += batch["label"].as<std::uint8_t>().size();

  const dlfeed::Stats stats = loader.stats();
  std::cout << images << " images, " << static_cast<int>(stats.samples_per_second) << " a second\n";
  std::cout << "read ahead with up to " << stats.io_depth << " reads in flight\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
