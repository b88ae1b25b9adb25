// A post is not answered. Across nodes and on devices, only the answer to a later call shows that it has run.
#pragma once

#include <ferry/target.hpp>

namespace ferry::detail {

/// Sends an empty call after the posts to `where`, if the last call was one. Its error is never reported.
/// Without the runtime's lock.
void follow_posts(target where);

/// For an `exit` from inside a call, while no other call can run here: waits until the posts of this process have run,
/// and reports if they need it for that. Without the runtime's lock.
void await_posts_from_inside_a_call();

}  // namespace ferry::detail
