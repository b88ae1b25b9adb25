// The messages with which the job finds its devices.
#pragma once

#include "runtime/message_type.hpp"

#include <ferry/device.hpp>
#include <ferry/options.hpp>

namespace ferry::detail {

/// Asks for the `device_survey` of the receiver.
struct survey_process {
  static constexpr message_type type{.kind = 96, .how = urgency::prompt, .only_from_host = true};
  device kind;
  options settings;  ///< The host's.
  request_number request = no_request;
};

/// Asks the host for the job's `device_listing`.
struct list_devices {
  static constexpr message_type type{97, urgency::prompt};
  device kind;
  request_number request = no_request;
};

}  // namespace ferry::detail
