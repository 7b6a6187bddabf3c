// Every format, in a store that is not the operating system's.

#include <hdf5.h>
#include <lmdb.h>

#include <numeric>

#include "core/bytes.h"
#include "tests/support/archives.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/memory_file_system.h"

using namespace dlfeed;

namespace {

constexpr int kImages = 6;

/// Two rows of three RGB pixels, which differ from those of any other image.
std::string pixels_of_image(int number) {
  std::string pixels(18, '\0');
  std::iota(pixels.begin(), pixels.end(), static_cast<char>(20 * number));
  return pixels;
}

std::string pixels_of_all_images() {
  std::string pixels;
  for (int i = 0; i < kImages; ++i) pixels += pixels_of_image(i);
  return pixels;
}

std::string ppm_of_image(int number) { return "P6 3 2 255\n" + pixels_of_image(number); }

std::map<std::string, std::string> image_files(const std::string& prefix, int begin = 0, int end = kImages) {
  std::map<std::string, std::string> files;
  for (int i = begin; i < end; ++i) files[prefix + std::to_string(i) + ".ppm"] = ppm_of_image(i);
  return files;
}

void write_own(const std::filesystem::path& path, int begin = 0, int end = kImages) {
  Writer writer(path);
  for (int i = begin; i < end; ++i) writer.write({{"image", Value::image(bytes_of(ppm_of_image(i)))}});
  writer.commit();
}

void write_foreign_lmdb(const std::filesystem::path& path) {
  MDB_env* environment = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi database = 0;
  mdb_env_create(&environment);
  mdb_env_open(environment, path.c_str(), MDB_NOSUBDIR | MDB_NOLOCK, 0644);
  mdb_txn_begin(environment, nullptr, 0, &transaction);
  mdb_dbi_open(transaction, nullptr, 0, &database);
  for (auto& [name, content] : image_files("")) {
    std::string key_text = name;
    MDB_val key = {key_text.size(), key_text.data()};
    MDB_val value = {content.size(), content.data()};
    mdb_put(transaction, database, &key, &value, 0);
  }
  mdb_txn_commit(transaction);
  mdb_env_close(environment);
}

/// Writes `chunked.h5`, and `linked.h5` and `virtual.h5`, which refer to it by a relative path.
void write_foreign_hdf5(const std::filesystem::path& folder) {
  const std::array<hsize_t, 4> shape = {kImages, 2, 3, 3};
  const std::array<hsize_t, 4> chunk = {2, 2, 3, 3};
  const hid_t space = H5Screate_simple(4, shape.data(), nullptr);
  const hid_t chunked = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(chunked, 4, chunk.data());
  H5Pset_deflate(chunked, 1);
  const hid_t mapped = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_virtual(mapped, space, "chunked.h5", "image", space);

  for (const std::string name : {"chunked.h5", "linked.h5", "virtual.h5"}) {
    const hid_t file = H5Fcreate((folder / name).c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    if (name == "linked.h5") {
      H5Lcreate_external("chunked.h5", "image", file, "image", H5P_DEFAULT, H5P_DEFAULT);
    } else {
      const hid_t creation = name == "virtual.h5" ? mapped : chunked;
      const hid_t array = H5Dcreate2(file, "image", H5T_STD_U8LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
      if (creation == chunked)
        H5Dwrite(array, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, pixels_of_all_images().data());
      H5Dclose(array);
    }
    H5Fclose(file);
  }
  H5Pclose(mapped);
  H5Pclose(chunked);
  H5Sclose(space);
}

/// The libraries that write the formats need real files, which are gone before anything is opened.
std::shared_ptr<MemoryFileSystem> store_of_all_formats(const std::string& prefix) {
  const TemporaryFolder folder;
  write_own(folder / "own.lmdb");
  write_own(folder / "own.h5");
  write_own(folder / "part-2.lmdb", 0, 2);
  write_own(folder / "part-10.lmdb", 2, kImages);
  write_foreign_lmdb(folder / "foreign.mdb");
  write_foreign_hdf5(folder.path());

  const std::string npy = std::string("\x93NUMPY\1\0\x46\0", 10) +
                          "{'descr': '|u1', 'fortran_order': False, 'shape': (6, 2, 3, 3), }    \n" +
                          pixels_of_all_images();
  write_file(folder / "image.npy", npy);
  write_archive(folder / "arrays.npz", {{"image.npy", npy}});

  std::string manifest = "image,label\n";
  for (const auto& [name, content] : image_files("classes/cat/")) {
    write_file(folder / name, content);
    manifest += name + ",3\n";
  }
  write_file(folder / "list.csv", manifest);
  for (const std::string name : {"classes.tar", "classes.tar.gz", "classes.zip"})
    write_archive(folder / name, image_files("cat/"));
  write_archive(folder / "web-0.tar", image_files("", 0, 4));
  write_archive(folder / "web-1.tar", image_files("", 4, kImages));

  auto store = std::make_shared<MemoryFileSystem>();
  store->add_all(folder.path(), prefix);
  return store;
}

std::string pixels_from_loader(const DatasetPtr& dataset) {
  std::string pixels;
  for (const Batch& batch : Loader(dataset, {.batch_size = 4, .num_workers = 2}))
    pixels += text_of(batch["image"].data());
  return pixels;
}

}  // namespace

TEST_CASE("every format opens in a file system that has no real file, with and without the cache") {
  const std::string prefix = GENERATE("/only/in/memory/", "memory://bucket/");
  const std::shared_ptr<MemoryFileSystem> store = store_of_all_formats(prefix);
  const TemporaryFolder cache;
  for (const std::string name :
       {"own.lmdb", "own.h5", "part-*.lmdb", "foreign.mdb", "chunked.h5", "linked.h5", "virtual.h5", "image.npy",
        "arrays.npz", "classes", "list.csv", "classes.tar", "classes.tar.gz", "classes.zip", "web-{0..1}.tar"}) {
    for (const std::filesystem::path& cache_dir : {std::filesystem::path(), cache.path()}) {
      CAPTURE(prefix, name, cache_dir);
      CHECK(pixels_from_loader(open(prefix + name, {.cache_dir = cache_dir, .filesystem = store})) ==
            pixels_of_all_images());
    }
  }
}

TEST_CASE("a source that its file system lacks is an IoError with its whole path") {
  const OpenOptions options = {.filesystem = std::make_shared<MemoryFileSystem>()};
  CHECK(has(message_of<IoError>([&] { open("memory://a/b.lmdb", options); }), "'memory://a/b.lmdb': No such file"));
}

TEST_CASE("transient errors of any file system are retried, and a listing that fails midway repeats no name") {
  const std::shared_ptr<MemoryFileSystem> store = store_of_all_formats("/data/");
  store->failure_code = ECONNRESET;
  store->entry_failures = 2;
  const DatasetPtr dataset = open("/data/classes/cat", {.filesystem = store});
  CHECK(store->entry_failures == 0);
  store->read_failures = 2;
  CHECK(pixels_from_loader(dataset) == pixels_of_all_images());
  CHECK(store->read_failures <= 0);
}

TEST_CASE("an error of a file system that cannot be transient is not retried, and names the sample") {
  const std::shared_ptr<MemoryFileSystem> store = store_of_all_formats("/data/");
  const DatasetPtr dataset = open("/data/classes", {.filesystem = store});
  store->failure_code = EACCES;
  store->read_failures = 1;
  Scratch scratch;
  CHECK(has(message_of<IoError>([&] { dataset->at(2, scratch); }),
            "sample 2 (cat/2.ppm): Cannot read /data/classes/cat/2.ppm: Permission denied"));
}
