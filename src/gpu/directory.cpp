#include "gpu/directory.hpp"

#include "base/text.hpp"

#include <set>

namespace ferry::detail {

device_directory::device_directory(messenger& messages, const options& settings, bool spreads_devices,
                                   bool has_launcher)
    : messages_(messages),
      settings_(settings),
      mode_(spreads_devices ? device_mapping_mode::rank : device_mapping_mode::node),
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
    when_listed(kind, [&listed](const std::exception_ptr& error) { complete_with(listed, error); });
  }
  listed.collect();
  return *search_for(kind).result;
}

void device_directory::when_listed(device kind, follower then) {
  runtime_lock.assert_held();
  search& wanted = search_for(kind);
  if (wanted.result) return then(nullptr);
  wanted.followers.push_back(std::move(then));
  if (wanted.followers.size() > 1) return;
  if (messages_.peers.is_host()) {
    survey_processes(kind);
  } else {
    ask_host(kind);
  }
  messages_.net().request_progress();
}

void device_directory::conclude(search& done, const std::exception_ptr& error) {
  for (const follower& each : std::exchange(done.followers, {})) each(error);
}

void device_directory::ask_host(device kind) {
  messages_.ask(process_table::host_rank, list_devices{kind}, [this, kind](const request& reply) {
    try {
      if (reply.error) std::rethrow_exception(reply.error);
      search_for(kind).result = read_reply<device_listing>(reply);
    } catch (...) {
      return conclude(search_for(kind), std::current_exception());
    }
    conclude(search_for(kind), nullptr);
  });
}

void device_directory::on_list(int source, const list_devices& asked) {
  if (!messages_.peers.is_host()) throw_corrupt("it asks a target for the host's list of devices");
  when_listed(asked.kind, [=, this](const std::exception_ptr& /*error*/) {
    messages_.answer(source, asked.request, *search_for(asked.kind).result, urgency::prompt);
  });
}

void device_directory::survey_processes(device kind) {
  search& started = search_for(kind);
  const int count = has_launcher_ || mode_ == device_mapping_mode::rank ? messages_.peers.size() : 1;
  started.surveys.resize(index(messages_.peers.size()));  // Those that are not asked drive nothing.
  for (int rank = 0; rank < count; ++rank) {
    if (messages_.peers.loss(rank)) continue;
    ++started.surveys_left;
    messages_.ask(rank, survey_process{kind, settings_},
                  [=, this](const request& reply) { note_survey(kind, rank, reply); });
  }
}

void device_directory::on_survey(int source, const survey_process& asked) {
  search_for(asked.kind);
  discovery_.submit([=, this] {
    const device_survey found = survey_devices(asked.kind, asked.settings);
    const runtime_guard lock(runtime_lock);
    messages_.answer(source, asked.request, found, urgency::prompt);
    messages_.net().flush();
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
  std::vector<visible_devices> processes;
  device_listing listing;
  std::set<std::pair<std::string, std::string>> noted;
  for (int rank = 0; index(rank) < surveys.size(); ++rank) {
    const device_survey& survey = surveys[index(rank)];
    const std::string node = messages_.peers.info(rank).host_name;
    processes.push_back({rank, node, messages_.peers.is_target(rank), survey.devices});
    const bool is_news = !survey.obstacle.empty() && noted.emplace(node, survey.obstacle).second;
    if (is_news) listing.obstacles.push_back(concat(node, ": ", survey.obstacle));
  }
  listing.devices = assign_devices(processes, mode_);
  listing.local_devices = choose_local_devices(processes, listing.devices);
  return listing;
}

}  // namespace ferry::detail
