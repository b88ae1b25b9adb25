#include "memory/poison_table.hpp"

#include "base/text.hpp"
#include "runtime/errors/uncollected.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

bool writes_a_buffer(const buffer_use& use) noexcept {
  return writes(use) && !is_of_object(use) && use.where.size != 0;
}

}  // namespace

std::exception_ptr poison_table::refuse(std::span<const buffer_use> uses) {
  if (poisoned_.empty()) return nullptr;
  for (const buffer_use& use : uses) {
    const std::shared_ptr<cause> why = find(use.where);
    if (!why) continue;
    poison_writes(uses, why);
    return next_error(*why);
  }
  return nullptr;
}

std::exception_ptr poison_table::note_failure(std::span<const buffer_use> uses, const std::exception_ptr& error) {
  if (std::none_of(uses.begin(), uses.end(), writes_a_buffer)) return mark_of(error) ? with_mark(error, {}) : error;
  const error_mark mark = new_mark(messages_.peers.own_rank());
  std::exception_ptr marked = with_mark(error, mark);
  cause why{marked, mark};
  if (is_cancellation(error)) {  // Nobody has cancelled the later calls.
    why.error = std::make_exception_ptr(
        make_error("a buffer was left half written by a call that was cancelled. Copy fresh data into it first"));
  }
  poison_writes(uses, std::make_shared<cause>(why));
  return marked;
}

std::exception_ptr poison_table::error_of_reading(const region& where) {
  const std::shared_ptr<cause> why = find(where);
  return why ? next_error(*why) : nullptr;
}

void poison_table::forget(const resource& freed) {
  if (poisoned_.erase(freed) != 0) announce(freed, false);
}

void poison_table::check(const region& source, transfer_callback then) {
  const int owner = messages_.peers.rank_of(source.buffer.owner);
  messages_.ask(owner, check_poison{source}, [then = std::move(then)](const request& reply) { then(reply.error); });
  messages_.net().request_progress();
}

void poison_table::note_copy(const region& destination, std::exception_ptr error, transfer_callback then) {
  const int owner = messages_.peers.rank_of(destination.buffer.owner);
  if (messages_.peers.loss(owner)) return then(error);
  if (error && !mark_of(error)) error = with_mark(error, new_mark(messages_.peers.own_rank()));
  const request_number number =
      messages_.requests().open(owner, [error, then = std::move(then)](const request& /*reply*/) { then(error); });
  memory_writer message;
  write_message(message, set_poison{destination, number});
  if (error) write_exception(message, error);
  messages_.net().send(owner, message, urgency::prompt);
  messages_.net().request_progress();
}

void poison_table::on_update(int /*source*/, const poison_update& news) {
  if (news.is_poisoned) {
    suspects_.insert(news.buffer);
  } else {
    suspects_.erase(news.buffer);
  }
}

void poison_table::on_check(int source, const check_poison& asked) {
  messages_.answer_with(source, asked.request, error_of_reading(asked.where));
}

void poison_table::on_set(int source, const set_poison& order, reader& rest) {
  std::shared_ptr<cause> why;
  if (rest.remaining() != 0) {
    const std::exception_ptr error = read_exception(rest);
    why = std::make_shared<cause>(cause{error, mark_of(error)});
  }
  assign(order.where, why);
  messages_.answer_with(source, order.request, nullptr);
}

std::shared_ptr<poison_table::cause> poison_table::find(const region& where) const {
  runtime_lock.assert_held();
  const auto found = poisoned_.find(where.buffer);
  if (found == poisoned_.end() || where.size == 0) return nullptr;
  const range_map& ranges = found->second;
  auto first = ranges.upper_bound(where.offset);
  if (first != ranges.begin() && std::prev(first)->second.end > where.offset) --first;
  return first != ranges.end() && first->first < where.offset + where.size ? first->second.why : nullptr;
}

std::exception_ptr poison_table::next_error(cause& why) {
  ++why.last_mark.occurrence;
  return with_mark(why.error, why.last_mark);
}

void poison_table::poison_writes(std::span<const buffer_use> uses, const std::shared_ptr<cause>& why) {
  for (const buffer_use& use : uses) {
    if (writes_a_buffer(use)) assign(use.where, why);
  }
}

void poison_table::assign(const region& where, const std::shared_ptr<cause>& why) {
  const std::uint64_t end = where.offset + where.size;
  if (end <= where.offset) return;
  range_map& ranges = poisoned_[where.buffer];
  const bool was_poisoned = !ranges.empty();
  cut_at(ranges, where.offset);
  cut_at(ranges, end);
  ranges.erase(ranges.lower_bound(where.offset), ranges.lower_bound(end));
  if (why) ranges.emplace(where.offset, poisoned_range{end, why});
  const bool is_poisoned = !ranges.empty();
  if (!is_poisoned) poisoned_.erase(where.buffer);
  if (is_poisoned != was_poisoned) announce(where.buffer, is_poisoned);
}

void poison_table::cut_at(range_map& ranges, std::uint64_t offset) {
  const auto next = ranges.lower_bound(offset);
  if (next == ranges.begin()) return;
  poisoned_range& before = std::prev(next)->second;
  if (before.end <= offset) return;
  ranges.emplace_hint(next, offset, before);
  before.end = offset;
}

/// It leaves before the failure's own answer, so whoever on this node hears of that knows of this.
void poison_table::announce(const resource& buffer, bool is_poisoned) {
  const poison_update news{buffer, is_poisoned};
  on_update(messages_.peers.own_rank(), news);
  for (const int rank : messages_.peers.live_others()) messages_.send(rank, news);
  messages_.net().flush();
}

}  // namespace ferry::detail
