#pragma once

#include <ferry/target.hpp>

#include <cstddef>
#include <string>
#include <utility>

namespace ham {

/// A process: 0 is the host, and the CPU targets follow. One that is out of range throws `ferry::error`.
using node_t = int;

namespace net {

/// What is known of a node.
class node_descriptor {
 public:
  node_descriptor() = default;
  explicit node_descriptor(std::string name) : name_(std::move(name)) {}

  /// The name of its machine.
  [[nodiscard]] const char* name() const noexcept { return name_.c_str(); }

 private:
  std::string name_;
};

}  // namespace net

namespace offload {

using ham::node_t;
using net::node_descriptor;

/// Where this code runs.
node_t this_node();

/// The number of nodes, with the host.
std::size_t num_nodes();

/// Whether this node, or that one, is the host.
bool is_host();
bool is_host(node_t node);

/// Sends no message.
const node_descriptor& get_node_description(node_t node);

}  // namespace offload

namespace net {
using offload::this_node;
}

namespace detail {
ferry::target target_of(node_t node);
}

}  // namespace ham
