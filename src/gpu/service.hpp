#pragma once

#include "call/service.hpp"
#include "gpu/device_server.hpp"
#include "gpu/directory.hpp"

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
  const process_table& peers_;
  device_table& devices_;
  call_service& calls_;
  std::size_t stack_size_;
  std::map<unit_number, device_server> servers_;
};

}  // namespace ferry::detail
