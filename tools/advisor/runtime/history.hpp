// Judges each access by the history of its bytes.
#pragma once

#include "findings.hpp"

namespace advisor {

class dependence_detector {
 public:
  dependence_detector(loop_stack& loops, findings& found) : loops_(loops), found_(found) {}

  /// Records what the access shows, and adds it to the history. Returns whether it is to shared data, rather than
  /// to a small variable that the running loops have set.
  bool apply(const traced_access& access, cell& history);

 private:
  bool note_footprint(const traced_access& access, const cell& history);
  void note_traffic(const traced_access& access, tick last_touch, unsigned first_new_level);
  void read(const traced_access& access, cell& history);
  void write(const traced_access& access, cell& history);
  void update(const traced_access& access, cell& history);
  static bool is_small_local(const traced_access& access);
  void check_reading_of(const traced_access& access, const cell& history, std::uint32_t updated_earlier);
  void check_overwriting_of(const traced_access& access, stamp earlier, std::uint32_t levels);
  [[nodiscard]] std::uint32_t read_earlier(const cell& history, relation last_read) const;
  [[nodiscard]] std::uint32_t updated_earlier(const cell& history) const;
  [[nodiscard]] stamp stamp_of(const traced_access& access) const;

  loop_stack& loops_;
  findings& found_;

  // A model of a cache: it holds what was touched since the last mark but one, and a mark is set whenever half its
  // size has been fetched.
  tick cached_since_ = 0;
  tick last_mark_ = 0;
  std::uint64_t fetched_since_mark_ = 0;
};

}  // namespace advisor
