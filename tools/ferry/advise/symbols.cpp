#include "symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

namespace advisor {
namespace {

const char* text_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute value;
  return dwarf_formstring(dwarf_attr_integrate(&entry, attribute, &value));
}

unsigned number_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, attribute, &value), &number);
  return static_cast<unsigned>(number);
}

/// libdw's own search needs a table of addresses, which clang does not write.
class unit_walker {
 public:
  unit_walker(Dwarf_Die unit, frame_table& frames) : unit_(unit), frames_(frames) {}

  void walk() {
    const std::vector<frame_table::iterator> hits = hits_in(unit_);
    if (hits.empty() || dwarf_getsrcfiles(&unit_, &files_, nullptr) != 0) return;
    walk_children_of(unit_);
    for (const auto& hit : hits) {
      if (!hit->second.empty()) place_innermost(hit->first, hit->second.back());
    }
  }

 private:
  std::vector<frame_table::iterator> hits_in(Dwarf_Die& entry) {
    std::vector<frame_table::iterator> hits;
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
      if (begin <= 1) continue;  // The linker has dropped this code.
      for (auto hit = frames_.lower_bound(begin); hit != frames_.end() && hit->first < end; ++hit) hits.push_back(hit);
    }
    return hits;
  }

  void walk_children_of(Dwarf_Die& parent) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
      const int tag = dwarf_tag(&child);
      const bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
      if (is_code ? add_frames_of(child) : tag == DW_TAG_namespace || tag == DW_TAG_lexical_block)
        walk_children_of(child);
    }
  }

  /// Returns whether any address lies in it.
  bool add_frames_of(Dwarf_Die& function) {
    const std::vector<frame_table::iterator> hits = hits_in(function);
    if (hits.empty()) return false;
    const char* symbol = text_of(function, DW_AT_linkage_name);
    if (symbol == nullptr) symbol = text_of(function, DW_AT_name);
    for (const auto& hit : hits) {
      std::vector<code_frame>& frames = hit->second;
      if (dwarf_tag(&function) == DW_TAG_subprogram) frames.clear();  // An inline function is described in many units.
      if (!frames.empty()) {
        frames.back().file = absolute(dwarf_filesrc(files_, number_of(function, DW_AT_call_file), nullptr, nullptr));
        frames.back().at = {number_of(function, DW_AT_call_line), number_of(function, DW_AT_call_column)};
      }
      frames.push_back({symbol != nullptr ? symbol : ""});
    }
    return true;
  }

  /// Code that the optimiser made of several lines has none, and counts for the code before it.
  void place_innermost(std::uint64_t address, code_frame& frame) {
    while (Dwarf_Line* const row = dwarf_getsrc_die(&unit_, address)) {
      int line = 0;
      int column = 0;
      dwarf_lineno(row, &line);
      dwarf_linecol(row, &column);
      frame.file = absolute(dwarf_linesrc(row, nullptr, nullptr));
      frame.at = {static_cast<unsigned>(line), static_cast<unsigned>(column)};
      if (line != 0 || dwarf_lineaddr(row, &address) != 0) return;
      --address;
    }
  }

  std::string absolute(const char* file) {
    const char* const folder = text_of(unit_, DW_AT_comp_dir);
    return (std::filesystem::path(folder != nullptr ? folder : "") / (file != nullptr ? file : "")).lexically_normal();
  }

  Dwarf_Die unit_;
  frame_table& frames_;
  Dwarf_Files* files_ = nullptr;
};

}  // namespace

bool find_frames(const std::string& binary, frame_table& frames) {
  const int descriptor = open(binary.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> information(dwarf_begin(descriptor, DWARF_C_READ), dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (information && dwarf_get_units(information.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    unit_walker(entry, frames).walk();
  }
  close(descriptor);
  return information != nullptr;
}

}  // namespace advisor
