#include "formats/manifest/several_labels.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "formats/labels.h"

namespace dlfeed::formats::manifest {

SeveralLabels holds_several_labels(const StringList& cells, bool is_plural) {
  std::set<std::string_view> seen;
  StringList distinct;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (seen.insert(cells[row]).second) distinct.push_back(cells[row]);
  }
  const Lists<std::string_view> lists = split_lists(distinct);
  const std::set<std::string_view> items(lists.items.begin(), lists.items.end());
  bool has_list = false;
  bool has_list_of_other_cells = false;
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    if (lists[i].size() < 2) continue;
    has_list = true;
    has_list_of_other_cells |=
        std::ranges::all_of(lists[i], [&](std::string_view item) { return seen.contains(item); });
  }
  if (!has_list) return SeveralLabels::kNo;

  const bool are_numbers =
      std::ranges::all_of(items, [](std::string_view item) { return parse_as<double>(item).has_value(); });
  const bool are_bracketed = std::ranges::all_of(seen, [](std::string_view cell) { return cell.starts_with('['); });
  const bool has_punctuation = distinct.text.find_first_of("|;,") != std::string::npos;
  const bool items_recur = items.size() < lists.items.size();
  // Lists are combinations of a few items, where names with several words have more words than there are names.
  const bool are_combinations = items.size() <= distinct.size() && (has_punctuation || has_list_of_other_cells);
  if (are_numbers || are_bracketed || are_combinations || (is_plural && (has_punctuation || items_recur)))
    return SeveralLabels::kYes;
  return has_list_of_other_cells || (has_punctuation && distinct.size() > 1) ? SeveralLabels::kMaybe
                                                                             : SeveralLabels::kNo;
}

}  // namespace dlfeed::formats::manifest
