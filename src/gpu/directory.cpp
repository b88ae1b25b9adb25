#include "gpu/directory.hpp"

#include "base/text.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/detail/call/future_states.hpp>

#include <set>

namespace ferry::detail {
namespace {

device_mapping_mode resolve_mapping(device_mapping_mode mode, bool has_launcher) {
  if (mode != device_mapping_mode::automatic) return mode;
  return has_launcher ? device_mapping_mode::rank : device_mapping_mode::node;
}

}  // namespace

device_directory::device_directory(const process_table& peers, network& net, request_table& requests, device_mapping_mode mode,
                                   bool has_launcher)
    : peers_(peers),
      net_(net),
      requests_(requests),
      mode_(resolve_mapping(mode, has_launcher)),
      has_launcher_(has_launcher) {}

device_directory::search& device_directory::search_for(device kind) {
  const auto number = static_cast<std::size_t>(kind);
  if (kind == device::cpu || number >= device_kinds) throw_corrupt("it asks for devices of no known kind");
  return searches_[number - 1];
}

const device_listing& device_directory::list(device kind) {
  completion listed;
  {
    const runtime_guard lock(runtime_lock);
    if (const auto& known = search_for(kind).result) return *known;
    when_listed(kind, [&listed](const std::exception_ptr& error) {
      listed.error = error;
      listed.complete_locked();
    });
  }
  listed.collect();
  return *search_for(kind).result;
}

void device_directory::when_listed(device kind, follower then) {
  search& wanted = search_for(kind);
  if (wanted.result) return then(nullptr);
  wanted.followers.push_back(std::move(then));
  if (wanted.followers.size() > 1) return;
  if (peers_.own_rank() == process_table::host_rank) {
    survey_processes(kind);
  } else {
    ask_host(kind);
  }
  net_.hurry();
}

void device_directory::conclude(search& done, const std::exception_ptr& error) {
  for (const follower& each : std::exchange(done.followers, {})) each(error);
}

void device_directory::ask_host(device kind) {
  const std::uint32_t number = requests_.open(process_table::host_rank, [this, kind](const request& reply) {
    try {
      if (reply.error) std::rethrow_exception(reply.error);
      search_for(kind).result = read_reply<device_listing>(reply);
    } catch (...) {
      return conclude(search_for(kind), std::current_exception());
    }
    conclude(search_for(kind), nullptr);
  });
  send_message(net_, process_table::host_rank, urgency::prompt, {.kind = message_kind::list_devices, .request = number}, kind);
}

void device_directory::on_list(int source, std::uint32_t number, device kind) {
  if (peers_.own_rank() != process_table::host_rank) throw_corrupt("it asks a target for the host's list of devices");
  when_listed(kind, [=, this](const std::exception_ptr& /*error*/) {
    requests_.answer(source, number, urgency::prompt, *search_for(kind).result);
  });
}

void device_directory::survey_processes(device kind) {
  search& started = search_for(kind);
  const int count = has_launcher_ || spreads_devices() ? peers_.size() : 1;
  started.surveys.resize(index(count));
  for (int rank = 0; rank < count; ++rank) {
    if (peers_.loss(rank)) continue;
    ++started.surveys_left;
    const std::uint32_t number =
        requests_.open(rank, [=, this](const request& reply) { note_survey(kind, rank, reply); });
    send_message(net_, rank, urgency::prompt, {.kind = message_kind::survey_devices, .request = number}, kind);
  }
}

void device_directory::on_survey(int source, std::uint32_t number, device kind) {
  search_for(kind);
  discovery_.submit([=, this] {
    const device_survey found = survey_devices(kind);
    const runtime_guard lock(runtime_lock);
    requests_.answer(source, number, urgency::prompt, found);
    net_.flush();
  });
}

void device_directory::note_survey(device kind, int rank, const request& reply) {
  search& going = search_for(kind);
  try {
    if (reply.error) std::rethrow_exception(reply.error);
    going.surveys[index(rank)] = read_reply<device_survey>(reply);
  } catch (...) {
    going.surveys[index(rank)].obstacle = describe_exception(std::current_exception());
  }
  if (--going.surveys_left != 0) return;
  going.result = make_listing(std::exchange(going.surveys, {}));
  conclude(going, nullptr);
}

device_listing device_directory::make_listing(const std::vector<device_survey>& surveys) const {
  std::vector<device_sighting> sightings;
  device_listing listing;
  std::set<std::pair<std::string, std::string>> noted;
  for (int rank = 0; index(rank) < surveys.size(); ++rank) {
    const device_survey& survey = surveys[index(rank)];
    const std::string node = peers_.info(rank).host_name;
    sightings.push_back({rank, node, peers_.is_target(rank), survey.devices});
    const bool is_news = !survey.obstacle.empty() && noted.emplace(node, survey.obstacle).second;
    if (is_news) listing.obstacles.push_back(concat(node, ": ", survey.obstacle));
  }
  listing.devices = assign_devices(sightings, mode_);
  return listing;
}

}  // namespace ferry::detail
