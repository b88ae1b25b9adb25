// Small collectives. Every member calls one of these, and gets the seconds that each took.
#pragma once

#include "../measurement_server.hpp"

#include <ferry/team.hpp>

#include <functional>

namespace bench {

inline double team_barrier(const ferry::team& team, std::size_t count) {
  return seconds_each(count, [&] { team.barrier(); });
}

inline double team_allreduce(const ferry::team& team, std::size_t count) {
  double value = 0;
  return seconds_each(count, [&] { value = team.allreduce(value, std::plus<>{}); });
}

}  // namespace bench
