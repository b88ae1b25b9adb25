#include "runtime/process_table.hpp"

#include "base/machine.hpp"
#include "base/text.hpp"
#include "runtime/errors/uncollected.hpp"
#include "runtime/message_type.hpp"

#include <cstring>

namespace ferry::detail {
namespace {

template <std::size_t Size>
std::array<char, Size> to_field(const std::string& text) {
  std::array<char, Size> field{};
  text.copy(field.data(), Size - 1);
  return field;
}

template <std::size_t Size>
std::string from_field(const std::array<char, Size>& field) {
  return {field.data(), strnlen(field.data(), Size)};
}

}  // namespace

process_info process_info::make(int cores, std::size_t memory, int node) {
  return {memory, cores, node, to_field<sizeof isa>(instruction_set()),
          to_field<sizeof host_name>(detail::host_name())};
}

void check_protocol(std::uint32_t version, int rank) {
  if (version == protocol_version) return;
  throw make_error("process ", rank, " speaks version ", version, " of ferry's protocol, and this one version ",
                   protocol_version, ". Build all binaries of a job with the same ferry");
}

process_table::process_table(std::span<const process_info> infos, int own_rank, std::uint16_t session,
                             bool host_is_target)
    : infos_(infos), own_rank_(own_rank), session_(session), host_is_target_(host_is_target), losses_(infos.size()) {}

std::vector<target> process_table::cpu_targets() const {
  std::vector<target> found;
  for (int rank = host_is_target_ ? host_rank : host_rank + 1; rank < size(); ++rank) found.push_back(target_of(rank));
  return found;
}

target_info process_table::info(int rank) const {
  const process_info& about = infos_[index(rank)];
  return {from_field(about.host_name), about.cores, about.memory, from_field(about.isa), "CPU", rank};
}

std::exception_ptr process_table::loss(target where) const {
  const std::exception_ptr& of_process = loss(rank_of(where));
  if (!of_process || where.kind() == device::cpu) return of_process;
  return make_loss(where, concat(describe_exception(of_process), ", and with it its device, target ", where.id()));
}

std::exception_ptr process_table::make_loss(target where, const std::string& what) const {
  return with_mark(std::make_exception_ptr(target_lost(where, what)), mark_of_loss(rank_of(where), loss_extent::work));
}

void process_table::check_alive(target where) const {
  if (const std::exception_ptr lost = loss(where)) rethrow_collected(lost);
}

std::vector<int> process_table::live_others() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size(); ++rank) {
    if (rank != own_rank_ && !loss(rank)) ranks.push_back(rank);
  }
  return ranks;
}

void process_table::mark_lost(int rank, const std::string& fate) {
  const std::string what = concat("ferry: target ", rank, " on ", info(rank).host_name, " ", fate);
  losses_[index(rank)] = make_loss(target_of(rank), what);
}

bool process_table::knows_device(target where) const noexcept {
  return where.session_ == session_ && where.id_ >= size() && unit_of_device(size(), where.id_) <= last_unit;
}

int process_table::checked_device_id(target where) const {
  if (knows_device(where)) return where.id_;
  if (where.id() < 0) {
    throw make_error(
        "a default-constructed or moved-from target, buffer or slice was used. "
        "Take a target from ferry::targets()");
  }
  throw make_error("target ", where.id(), " belongs to a runtime that has ended. Get targets and buffers anew");
}

}  // namespace ferry::detail
