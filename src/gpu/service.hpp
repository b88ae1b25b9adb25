#pragma once

#include "gpu/device_server.hpp"
#include "gpu/directory.hpp"
#include "runtime/context.hpp"

#include <map>

namespace ferry::detail {

/// Makes devices targets: finds those of the job, and serves the calls of this process's own.
class gpu_service final : public service {
 public:
  explicit gpu_service(runtime_context& runtime);

  /// Starts it if it is new. The result lasts as long as the runtime. Needs the runtime's lock.
  device_server& server_of(unit_number unit);

  [[nodiscard]] bool idle() const noexcept override;
  void stop() override;

  device_directory directory;

 private:
  runtime_context& runtime_;  ///< For the servers, which are made later.
  std::map<unit_number, device_server> servers_;
};

}  // namespace ferry::detail
