#include "task/owner/profile.hpp"

#include "base/text.hpp"
#include "task/owner/json.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <memory>

namespace ferry::detail {
namespace {

constexpr int newest_profile_version = 1;
constexpr std::size_t largest_profile = std::size_t{64} << 20U;

std::string read_profile_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  if (!file) throw std::invalid_argument(describe_errno(errno));
  std::string text;
  std::array<char, 4096> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    text.append(chunk.data(), size);
    if (text.size() > largest_profile)
      throw std::invalid_argument(concat("it is over ", describe_bytes(largest_profile)));
  }
  if (std::ferror(file.get()) != 0) throw std::invalid_argument(describe_errno(errno));
  return text;
}

const std::string& text_of(const json_value& object, std::string_view name) {
  return object.at(name, json_value::type::string).text;
}

double amount_of(const json_value& object, std::string_view name) {
  const double amount = object.at(name, json_value::type::number).number;
  if (!std::isfinite(amount) || amount <= 0) throw std::invalid_argument(concat("its \"", name, "\" is not above 0"));
  return amount;
}

/// A task may be bound by arithmetic or by memory, so each counts half.
double power_of(const json_value& processor) {
  return std::sqrt(amount_of(processor, "fp32_per_second")) *
         std::sqrt(amount_of(processor, "memory_bytes_per_second"));
}

link_speed link_of(const json_value& measured) {
  const std::vector<json_value>& transfers = measured.at("transfers", json_value::type::array).children;
  if (transfers.empty()) throw std::invalid_argument("a target has no \"transfers\"");
  const auto seconds_of = [](const json_value& each) {
    return (amount_of(each, "seconds_to") + amount_of(each, "seconds_from")) / 2;
  };
  return {seconds_of(transfers.front()), amount_of(transfers.back(), "bytes") / seconds_of(transfers.back())};
}

}  // namespace

machine_profile read_profile(const std::string& path) try {
  machine_profile profile;
  if (path.empty()) return profile;
  const json_value whole = json_parser::parse(read_profile_file(path));
  if (text_of(whole, "format") != "ferry-profile") throw std::invalid_argument("it is of another format");
  if (amount_of(whole, "version") > newest_profile_version) throw std::invalid_argument("a later ferry wrote it");
  const json_value& host_core = whole.at("host_core", json_value::type::object);
  for (const json_value& each : whole.at("targets", json_value::type::array).children) {
    profile.push_back({text_of(each, "kind"), text_of(each, "name"), amount_of(each, "cores"),
                       power_of(each) / power_of(host_core),
                       text_of(each, "host_name") != text_of(host_core, "host_name"), link_of(each)});
  }
  return profile;
} catch (const std::invalid_argument& flaw) {
  throw make_error("cannot use the machine profile ", path, ": ", flaw.what(),
                   ". Write one with ferry probe --json FILE, or unset FERRY_PROFILE");
}

}  // namespace ferry::detail
