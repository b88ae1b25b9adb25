// The messages of buffers: their allocation, their poison, and transfers between them.
#pragma once

#include "memory/transfer.hpp"
#include "runtime/message_type.hpp"

#include <ferry/detail/memory/resource.hpp>

namespace ferry::detail {

struct allocation {
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  bool is_sparse = false;      ///< On a CPU: it takes memory only where it is touched.
  std::uint64_t reserved = 0;  ///< How much of a sparse one the node must have room for.
};

/// Asks for a `block_id`.
struct allocate_block {
  static constexpr message_type type{32, urgency::prompt};
  target owner;
  allocation wanted;
  request_number request = no_request;
};

struct free_resource {
  static constexpr message_type type{33};
  resource unused;
};

/// Whether part of that buffer of the sender is poisoned now.
struct poison_update {
  static constexpr message_type type{34, urgency::prompt};
  resource buffer;
  bool is_poisoned = false;
};

/// Fails if part of it is poisoned.
struct check_poison {
  static constexpr message_type type{35, urgency::prompt};
  region where;
  request_number request = no_request;
};

/// An exception follows if a copy has failed to write there. Otherwise it has been overwritten.
struct set_poison {
  static constexpr message_type type{36, urgency::prompt};
  region where;
  request_number request = no_request;
};

/// Asks for the packed bytes. They follow an empty answer in bulk.
struct read_bytes {
  static constexpr message_type type{37, urgency::prompt};
  resource buffer;
  strided_layout layout;
  request_number request = no_request;
};

/// The packed bytes follow, in it or else in bulk. It is answered unless it has a notice.
struct write_bytes {
  static constexpr message_type type{38, urgency::prompt};
  resource buffer;
  strided_layout layout;
  std::optional<transfer_notice> notice;
  request_number request = no_request;
};

/// At least one side is the receiver's.
struct delegate_transfer {
  static constexpr message_type type{39, urgency::prompt};
  resource from;
  strided_layout source;
  resource to;
  strided_layout destination;
  bool is_staging_step = false;
  request_number request = no_request;
};

}  // namespace ferry::detail
