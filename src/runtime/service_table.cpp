#include "runtime/service_table.hpp"

#include "base/text.hpp"

namespace ferry::detail {

void service_table::set(message_type type, std::function<void(const arrival&)> handler) {
  route& place = routes_[type.kind];
  if (place.handle) throw make_error("two messages have the kind ", int{type.kind}, ". Give one a number that is free");
  place.handle = std::move(handler);
  place.only_from_host = type.only_from_host;
}

const service_table::route& service_table::route_of(const arrival& message) const {
  const route& found = routes_[static_cast<message_kind>(*reader(message.bytes).take(sizeof(message_kind)))];
  if (!found.handle) throw error("no service has registered a handler for it");
  if (found.only_from_host && message.source != process_table::host_rank) {
    throw_corrupt("it gives an order that only the host may give");
  }
  return found;
}

void service_table::dispatch_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) const {
  const route& found = route_of(start);
  if (!found.handle_oversized) throw error(concat("there is no memory for its ", describe_bytes(size)));
  found.handle_oversized(start, size, why);
}

}  // namespace ferry::detail
