#pragma once

#include "device/unit.hpp"

#include <map>
#include <memory>

namespace ferry::detail {

class device_server;
class engine;

/// The devices of this process that the job has used. Needs the runtime's lock, except where noted.
class device_table {
 public:
  device_table(engine& runtime, std::size_t stack_size);
  device_table(const device_table&) = delete;
  device_table& operator=(const device_table&) = delete;
  ~device_table();

  /// Starts it if it is new. The result lasts as long as the runtime.
  device_server& at(unit_number unit);

  /// Calls `visit(server)` for each.
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& [unit, server] : servers_) visit(*server);
  }

  [[nodiscard]] bool empty() const noexcept { return servers_.empty(); }
  [[nodiscard]] bool idle() const noexcept;

  /// The first CUDA device that is open, or null.
  [[nodiscard]] device_driver* open_cuda_device() const;

  /// Without the lock, once the job has ended.
  void stop();

 private:
  engine& engine_;
  std::size_t stack_size_;
  std::map<unit_number, std::unique_ptr<device_server>> servers_;
};

}  // namespace ferry::detail
