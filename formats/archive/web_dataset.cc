#include "formats/archive/web_dataset.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/class_folders.h"
#include "formats/candidates.h"
#include "formats/file_values.h"

namespace dlfeed::formats::archive {
namespace {

constexpr std::array<std::string_view, 4> kLabelExtensions = {"cls", "cls2", "class", "label"};
constexpr std::array<std::string_view, 6> kTextExtensions = {"txt", "text", "transcript", "json", "caption", "xml"};

/// "png" of "left.png".
std::string_view last_part(std::string_view extension) { return extension.substr(extension.rfind('.') + 1); }

bool is_of_images(const std::string& extension) { return is_image_name("." + extension); }

std::string field_name_for(const std::string& extension) {
  if (std::ranges::count(kLabelExtensions, extension) != 0) return "label";
  if (!is_of_images(extension)) return extension;
  return last_part(extension) == extension ? "image" : extension.substr(0, extension.rfind('.'));
}

bool has_digit(std::string_view key) { return last_name(key).find_first_of("0123456789") != std::string_view::npos; }

std::size_t count_present(const std::vector<std::size_t>& members) {
  return members.size() - static_cast<std::size_t>(std::ranges::count(members, kNoMember));
}

std::size_t count_files(const Column& column) { return count_present(column.members); }

class WebDataset {
 public:
  WebDataset(const Archive& archive, const std::vector<std::size_t>& members, const Source& source, Warnings& warnings)
      : archive_(archive), source_(source), warnings_(warnings), members_(members) {
    // The files of a sample should be neighbours, but `tar` packs a folder in any order.
    std::unordered_map<std::string_view, std::size_t> index_of_key;
    for (const std::size_t member : members) {
      const std::string extension = extension_of(archive.name(member));
      if (extension.empty()) continue;
      const std::string_view key = key_of(archive.name(member));
      const auto [known, is_new] = index_of_key.emplace(key, keys_.size());
      if (is_new) keys_.push_back(key);
      files_[extension].push_back({known->second, member});
      if (files_.size() > source.limits.fields)
        fail<SampleError>("Its files have {} extensions, {}", files_.size(),
                          over_limit("fields", source.limits.fields));
    }
    const std::uint64_t cells = keys_.size() * files_.size();
    check_opening_bytes("Noting the files that its samples lack",
                        (cells - std::min(cells, members.size())) * sizeof(std::size_t), source.limits);
  }

  Samples arrange() && {
    make_columns();
    leave_out_lone_files();
    leave_out_rare_fields();
    Samples samples = without_strays();
    warn_of_unused_files(samples);
    label_by_folders(samples, source_, warnings_);
    return samples;
  }

 private:
  struct File {
    std::size_t key;
    std::size_t member;
  };

  void make_columns() {
    std::map<std::string, std::vector<std::string>> extensions_of_name;
    for (const auto& [extension, files] : files_) {
      extensions_of_name[field_name_for(extension)].push_back(extension);
      if (field_name_for(extension) != extension && source_.asks_for(extension)) add_column(extension, {extension});
    }
    for (auto& [name, extensions] : extensions_of_name) {
      if (extensions.size() == 1 || are_one_field(extensions)) {
        add_column(name, extensions);
      } else {
        for (const std::string& extension : extensions) add_column(extension, {extension});
      }
    }
  }

  /// Where many samples have two of these, such as a photo and its mask, those are two fields.
  bool are_one_field(const std::vector<std::string>& extensions) const {
    std::size_t files = 0;
    for (const std::string& extension : extensions) files += files_.at(extension).size();
    const std::size_t keys = count_present(members_by_key(extensions));
    return 2 * (files - keys) < keys;
  }

  /// Of a key's several files, the one with the commonest extension counts; of a name packed twice, the later.
  std::vector<std::size_t> members_by_key(std::vector<std::string> extensions) const {
    std::ranges::stable_sort(extensions, {}, [&](const std::string& extension) { return files_.at(extension).size(); });
    std::vector<std::size_t> members(keys_.size(), kNoMember);
    for (const std::string& extension : extensions) {
      for (const File& file : files_.at(extension)) members[file.key] = file.member;
    }
    return members;
  }

  void add_column(const std::string& name, const std::vector<std::string>& extensions) {
    if (std::ranges::any_of(columns_, [&](const Column& column) { return column.field.name == name; })) return;
    Column column = {Field{name, Kind::kBytes}, Column::Encoding::kFile, members_by_key(extensions)};
    const std::string_view last = last_part(extensions[0]);
    const bool is_label = std::ranges::count(kLabelExtensions, last) != 0;
    if (is_of_images(extensions[0])) column.field.kind = Kind::kImage;
    if (is_label || std::ranges::count(kTextExtensions, last) != 0) column.field.kind = Kind::kText;
    if (last == "npy") column.field.kind = Kind::kArray;
    // With any other kind, the labels are read as text, which is then converted.
    if (const auto kind = source_.kinds.find(name);
        is_label && (kind == source_.kinds.end() || kind->second == FieldKind::kArray))
      column = {{.name = name, .dtype = DType::kInt64}, Column::Encoding::kDecimal, std::move(column.members)};
    columns_.push_back(std::move(column));
  }

  /// A file such as "stats.json" beside "0001.jpg" and "0001.json" is alone under its key, which is unlike the others.
  void leave_out_lone_files() {
    std::vector<std::size_t> files_of_key(keys_.size());
    for (const auto& [extension, files] : files_) {
      for (const File& file : files) ++files_of_key[file.key];
    }
    std::size_t numbered_groups = 0;
    std::size_t groups = 0;
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      groups += files_of_key[key] > 1 ? 1U : 0U;
      numbered_groups += files_of_key[key] > 1 && has_digit(keys_[key]) ? 1U : 0U;
    }
    const bool samples_are_numbered_groups = numbered_groups == groups && 2 * groups >= keys_.size();
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      if (!samples_are_numbered_groups || files_of_key[key] > 1 || has_digit(keys_[key])) continue;
      for (Column& column : columns_) column.members[key] = kNoMember;
    }
  }

  void leave_out_rare_fields() {
    const std::size_t most = count_files(*std::ranges::max_element(columns_, {}, count_files));
    std::erase_if(columns_, [&](const Column& column) {
      const std::size_t files = count_files(column);
      return files == 0 || (2 * files <= most && !source_.asks_for(column.field.name));
    });
  }

  /// A key that has a file for none of the fields is no sample.
  Samples without_strays() {
    Samples samples;
    for (const Column& column : columns_) samples.columns.push_back({column.field, column.encoding});
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      if (std::ranges::all_of(columns_, [&](const Column& column) { return column.members[key] == kNoMember; }))
        continue;
      samples.keys.push_back(keys_[key]);
      for (std::size_t i = 0; i < columns_.size(); ++i) samples.columns[i].members.push_back(columns_[i].members[key]);
    }
    for (Column& column : samples.columns) {
      if (column.field.kind == Kind::kArray && column.encoding == Column::Encoding::kFile)
        column.field = field_of_npy_files(column);
    }
    return samples;
  }

  Field field_of_npy_files(const Column& column) const {
    constexpr std::size_t kTried = 3;
    std::vector<std::size_t> members = column.members;
    std::erase(members, kNoMember);
    const bool sizes_differ = std::ranges::any_of(
        members, [&](std::size_t member) { return archive_.member(member).size != archive_.member(members[0]).size; });
    const auto read = [&](std::size_t i, Scratch& scratch) { return archive_.read(members[i], scratch, {}); };
    try {
      return field_of_arrays(column.field.name, std::min(members.size(), kTried), read, sizes_differ);
    } catch (const SampleError& error) {
      fail<SampleError>("'{}' in it cannot be read. {}", archive_.name(members[std::min(members.size(), kTried) - 1]),
                        error.what());
    }
  }

  void warn_of_unused_files(const Samples& samples) const {
    std::vector<bool> is_used(archive_.size());
    for (const Column& column : samples.columns) {
      for (const std::size_t member : column.members) {
        if (member != kNoMember) is_used[member] = true;
      }
    }
    std::vector<std::size_t> unused = members_;
    std::erase_if(unused, [&](std::size_t member) { return is_used[member]; });
    if (unused.empty()) return;
    warnings_.add(
        "{} has {} file(s) that are left out, such as '{}'. They belong to no sample, are of a field that most samples "
        "lack, or have a later twin. `fields` can ask for a rare field.",
        source_.name, unused.size(), archive_.name(unused[0]));
  }

  const Archive& archive_;
  const Source& source_;
  Warnings& warnings_;
  const std::vector<std::size_t>& members_;
  std::vector<std::string_view> keys_;
  /// The archive's files, by extension.
  std::map<std::string, std::vector<File>> files_;
  /// The fields. Their `members` are indexed by key.
  std::vector<Column> columns_;
};

}  // namespace

Samples web_dataset(const Archive& archive, const std::vector<std::size_t>& members, const Source& source,
                    Warnings& warnings) {
  return WebDataset(archive, members, source, warnings).arrange();
}

}  // namespace dlfeed::formats::archive
