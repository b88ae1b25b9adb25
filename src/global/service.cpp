#include "global/service.hpp"

#include "global/owner_side.hpp"

namespace ferry::detail {

std::unique_ptr<global_layer> start_global_layer(engine& runtime) { return std::make_unique<global_service>(runtime); }

void global_service::on_message(int source, const header& head, reader& in) {
  switch (static_cast<global_message>(head.flags)) {
    case global_message::elements:
    case global_message::read:
    case global_message::write:
      return serve_access(engine_, source, head, in);
    case global_message::errand:
      return behind.on_errand(source, head.request, in);
    default:
      return teams.on_message(source, head, in);
  }
}

void global_service::on_loss(int rank) {
  ++access_epoch;
  teams.on_loss(rank);
}

/// The progress thread needs no rule of this layer's: with another node in the job it looks every few milliseconds, and
/// otherwise often enough for the teams.
duration global_service::progress() {
  writes.send_all();
  teams.progress();
  return duration::max();
}

std::vector<std::string> global_service::describe_pending() const {
  std::vector<std::string> lines = teams.describe_pending();
  if (!behind.idle()) lines.emplace_back("for a copy, a save or a load of a global array");
  return lines;
}

}  // namespace ferry::detail
