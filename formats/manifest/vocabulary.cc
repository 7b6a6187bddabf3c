#include "formats/manifest/vocabulary.h"

#include <algorithm>
#include <array>
#include <span>

#include "core/encoding.h"
#include "core/text.h"
#include "formats/manifest/text.h"

namespace dlfeed::formats::manifest {
namespace {

using Words = std::span<const std::string_view>;

template <typename... Texts>
constexpr auto words(Texts... texts) {
  return std::array<std::string_view, sizeof...(Texts)>{texts...};
}

constexpr auto kFileWords = words("image", "images", "img", "photo", "picture", "file", "files", "filename", "filepath",
                                  "fname", "path", "paths", "name", "id", "imageid");
constexpr auto kAnnotationWords =
    words("mask", "masks", "seg", "segmentation", "annotation", "depth", "gt", "label", "labels", "target");
constexpr auto kLabelNames = words("label", "labels", "class", "target", "category", "y", "class_id", "label_id",
                                   "class_name", "label_name", "category_id", "cls");
constexpr auto kListWords = words("labels", "classes", "categories", "tags", "targets", "genres", "ids");
constexpr auto kTextWords = words("caption", "captions", "text", "title", "description", "prompt", "sentence",
                                  "transcript", "transcription", "comment");
constexpr auto kOtherNames = words("id", "index", "idx", "level_0", "split", "url");
constexpr auto kMissingValues = words("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?");

bool is_among(std::string_view word, Words list) { return std::ranges::count(list, word) != 0; }

std::vector<std::string_view> words_of(std::string_view name) { return split(name, "_-."); }

bool last_word_is_among(std::string_view name, Words list) {
  return !name.empty() && is_among(words_of(name).back(), list);
}

}  // namespace

std::string plain_name(std::string_view header) {
  std::string name = ascii_lower(as_utf8(trim(header)));
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '@' || letter == '\n'; }, '_');
  return name.erase(0, name.find_first_not_of("_#"));
}

bool is_common_name(std::string_view name) {
  const auto is_common = [](std::string_view word) {
    return std::ranges::any_of(
        std::array<Words, 6>{kFileWords, kAnnotationWords, kLabelNames, kListWords, kTextWords, kOtherNames},
        [&](Words list) { return is_among(word, list); });
  };
  // A single letter may as well be a label.
  return name.size() > 1 && std::ranges::all_of(words_of(name), is_common);
}

bool names_files(std::string_view name) { return last_word_is_among(name, kFileWords) && !label_rank(name); }

bool names_annotations(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](std::string_view word) { return is_among(word, kAnnotationWords); });
}

std::optional<std::size_t> label_rank(std::string_view name) {
  const auto found = std::ranges::find(kLabelNames, name);
  return found == kLabelNames.end() ? std::nullopt
                                    : std::optional(static_cast<std::size_t>(found - kLabelNames.begin()));
}

bool names_classes(std::string_view name) {
  return (label_rank(name) && name != "target" && name != "y") || names_lists(name);
}

bool names_lists(std::string_view name) { return last_word_is_among(name, kListWords); }

bool names_text(std::string_view name) { return last_word_is_among(name, kTextWords); }

bool names_ids(std::string_view name) { return last_word_is_among(name, words("id")); }

bool names_no_label(std::string_view name) {
  // "Unnamed: 0" is the index of a data frame that has been saved and read again.
  const bool is_label_as_text =
      name.starts_with("label_") || name.starts_with("class_") || name.starts_with("category_");
  return is_among(name, kOtherNames) || (names_text(name) && !is_label_as_text) || name.starts_with("unnamed:");
}

bool is_missing_value(std::string_view cell) { return cell.size() <= 4 && is_among(ascii_lower(cell), kMissingValues); }

}  // namespace dlfeed::formats::manifest
