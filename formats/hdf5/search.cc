#include "formats/hdf5/search.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "core/bytes.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/hdf5/driver.h"
#include "formats/hdf5/old_header.h"
#include "formats/joined_arrays.h"

namespace dlfeed::formats::hdf5 {
namespace {

using Names = std::span<const std::string>;

/// The same for all ways to one object, while its file is open.
std::string identity_of(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  checked(H5Oget_info3(object, &info, H5O_INFO_BASIC));
  const auto& address = info.token;
#else
  H5O_info_t info{};
  checked(H5Oget_info2(object, &info, H5O_INFO_BASIC));
  const auto& address = info.addr;
#endif
  return std::to_string(info.fileno).append(text_of(std::as_bytes(std::span(&address, 1))));
}

std::vector<std::string> names_in(hid_t group) {
  unsigned order = 0;
  checked(H5Pget_link_creation_order(Id(H5Gget_create_plist(group)), &order));
  std::vector<std::string> names;
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* to) -> herr_t {
    // MATLAB keeps the contents of its cells and objects there.
    if (name != std::string_view("#refs#") && name != std::string_view("#subsystem#"))
      static_cast<std::vector<std::string>*>(to)->emplace_back(name);
    return 0;
  };
  const H5_index_t index = (order & H5P_CRT_ORDER_TRACKED) != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME;
  checked(H5Literate(group, index, H5_ITER_INC, nullptr, add, &names));
  return names;
}

class Search {
 public:
  Search(hid_t file, const Limits& limits, const std::function<bool(const Match&)>& visit)
      : limits_(limits), visit_(visit), steps_left_(file_of(file)->size() + kSpareSteps) {}

  /// `place` says how `group` was reached, and `rest` is what the pattern asks for under it.
  void enter(hid_t group, const Match& place, Names rest) {
    std::string identity = identity_of(group);
    if (rest[0] == "**" && std::ranges::count(entered_, identity) != 0) return;
    if (entered_.size() > limits_.depth) {
      fail<SampleError>("'{}' lies {} groups deep, {}", place.path, entered_.size(),
                        over_limit("depth", limits_.depth));
    }
    entered_.push_back(std::move(identity));
    look_in(group, place, rest);
    entered_.pop_back();
  }

 private:
  // For the files that links lead to.
  static constexpr std::uint64_t kSpareSteps = std::uint64_t{1} << 22;

  void look_in(hid_t group, const Match& place, Names rest) {
    const std::string& wanted = rest[0];
    if (wanted.find('*') == std::string::npos) {
      if (checked(H5Lexists(group, wanted.c_str(), H5P_DEFAULT)) > 0)
        follow(group, place, wanted, false, rest.subspan(1));
      return;
    }
    if (wanted == "**" && rest.size() > 1) look_in(group, place, rest.subspan(1));
    for (const std::string& name : names_in(group)) {
      if (wanted == "**" || fits_wildcard(name, wanted))
        follow(group, place, name, true, wanted == "**" ? rest : rest.subspan(1));
    }
  }

  void follow(hid_t group, Match place, const std::string& name, bool is_captured, Names rest) {
    if (!goes_on_) return;
    // Links that join again and again can make more ways through a small file than could ever be walked.
    if (steps_left_-- == 0)
      fail<SampleError>("Its links lead to the same groups in too many ways. Name the fields without `**`.");
    place.path.append(place.path.empty() ? "" : "/").append(name);
    if (is_captured) {
      place.capture.append(place.capture.empty() ? "" : "/").append(name);
      place.captured_length = place.path.size();
    }
    const Id object = open(group, name, place.path);
    const H5I_type_t type = object.is_open() ? H5Iget_type(object) : H5I_BADID;
    if (type == H5I_GROUP && !rest.empty()) return enter(object, place, rest);

    const bool is_end = rest.empty() || (rest.size() == 1 && rest[0] == "**" && is_captured);
    const bool has_part = rest.size() == 1 && !is_captured && rest[0].find('*') == std::string::npos;
    if (object.is_open() && (type != H5I_DATASET || !(is_end || has_part))) return;
    if (has_part) place.part = rest[0];
    place.dataset = object;
    goes_on_ = visit_(place);
  }

  static Id open(hid_t group, const std::string& name, const std::string& path) try {
    H5L_info_t link{};
    checked(H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_HARD) check_old_header(group, load<std::uint64_t>(std::as_bytes(std::span(&link.u, 1))));
    const hid_t object = H5Oopen(group, name.c_str(), H5P_DEFAULT);
    if (object >= 0 || link.type == H5L_TYPE_HARD) return Id(object);
    forgive_failure();
    return {};
  } catch (const NewerFormatError& error) {
    fail<NewerFormatError>("'{}' cannot be read. {}", path, error.what());
  } catch (const SampleError& error) {
    fail<SampleError>("'{}' is corrupt. {}", path, error.what());
  }

  const Limits& limits_;
  const std::function<bool(const Match&)>& visit_;
  std::uint64_t steps_left_;
  std::vector<std::string> entered_;
  bool goes_on_ = true;
};

}  // namespace

void search(hid_t file, std::string_view pattern, const Limits& limits,
            const std::function<bool(const Match&)>& visit) {
  std::vector<std::string> names;
  for (const std::filesystem::path& name : std::filesystem::path(pattern).relative_path()) {
    const bool repeats_any_depth = name == "**" && !names.empty() && names.back() == "**";
    if (!name.empty() && name != "." && !repeats_any_depth) names.push_back(name);
  }
  if (!names.empty()) Search(file, limits, visit).enter(Id(H5Gopen2(file, "/", H5P_DEFAULT)), {}, names);
}

}  // namespace dlfeed::formats::hdf5
