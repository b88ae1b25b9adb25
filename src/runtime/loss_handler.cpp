#include "runtime/loss_handler.hpp"

#include "base/text.hpp"
#include "device/cpu/core_share.hpp"

namespace ferry::detail {

void loss_handler::settle_new_losses() {
  while (!messages_.new_losses.empty()) {
    loss lost = std::move(messages_.new_losses.front());
    messages_.new_losses.pop_front();
    if (lost.rank >= 0 && lost.rank < peers_.size() && !peers_.loss(lost.rank)) settle(std::move(lost));
  }
}

void loss_handler::settle(loss lost) {
  if (lost.rank == process_table::host_rank) job_.processes->abort();  // Nobody is left to end the job.
  // What it sent before it died still counts. No ring holds more frames than this.
  for (std::size_t polls = 0; polls < ring::capacity / ring::slot && messages_.poll();) ++polls;
  for (const auto& each : services_.all()) lost.fate += each->explain_loss(lost.rank);
  job_.processes->note_loss();
  peers_.mark_lost(lost.rank, lost.fate);

  bool is_reported = false;
  for (const auto& each : services_.all()) is_reported |= each->report_lost_work(lost.rank);
  if (!is_reported && peers_.is_host()) {
    hold_uncollected(mark_of_loss(lost.rank, loss_extent::process),
                     "an error that nobody collected: " + describe_exception(peers_.loss(lost.rank)));
  }

  free_cores_of(lost.rank);
  messages_.net().forget(lost.rank);
  messages_.requests().fail_all(lost.rank, peers_);
  for (const auto& each : services_.all()) each->on_loss(lost.rank);
  messages_.wake_waiters();
  if (!peers_.is_host()) return;
  for (const int rank : peers_.live_others()) messages_.send(rank, process_lost{lost});
}

}  // namespace ferry::detail
