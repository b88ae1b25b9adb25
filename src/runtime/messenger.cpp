#include "runtime/messenger.hpp"

#include "base/scope_exit.hpp"
#include "base/text.hpp"

namespace ferry::detail {
namespace {

template <class Answer>
void fail_if_oversized(service_table& services, request_table& requests) {
  services.on_oversized<Answer>([&requests](const arrival& start, std::size_t /*size*/, const std::exception_ptr& why) {
    reader in(start.bytes);
    requests.fail(start.source, read_message<Answer>(in).request, why);
  });
}

}  // namespace

messenger::messenger(membership& job, const process_table& processes, service_table& services)
    : peers(processes),
      arrival_bell(job.near->arrival_bell()),
      alert_bell(job.near->alert_bell()),
      job_(job),
      services_(services),
      net_(job.routes, *job.near, *this) {
  services.on<result_header>(&request_table::on_result, &requests_);
  services.on<failure_header>([this](int source, const failure_header& head, reader& in) {
    const std::exception_ptr error = read_exception(in);
    if (on_failure) on_failure(head.request, error);
    requests_.fail(source, head.request, error);
  });
  fail_if_oversized<result_header>(services, requests_);
  fail_if_oversized<failure_header>(services, requests_);
  services.on<process_lost>([this](int /*host*/, const process_lost& news) { new_losses.push_back(news.lost); });
}

void messenger::answer_with(int peer, request_number number, const std::exception_ptr& error) {
  if (!error) return send(peer, result_header{number});
  memory_writer bytes;
  write_message(bytes, failure_header{number});
  write_exception(bytes, error);
  net().send(peer, bytes);
}

/// A transport that fails leaves requests that nobody will answer, so it ends the process.
bool messenger::poll() noexcept {
  try {
    device_driver* const for_mpi = device_for_mpi ? device_for_mpi() : nullptr;
    if (for_mpi == nullptr) return net().poll();
    for_mpi->push_current();
    const scope_exit pop([for_mpi] { for_mpi->pop_current(); });
    return net().poll();
  } catch (...) {
    report(concat("process ", peers.own_rank(), " gives up: ", describe_exception(std::current_exception())));
    job_.processes->abort();
    return false;
  }
}

void messenger::on_message(const arrival& message) {
  try {
    services_.dispatch(message);
  } catch (const error& failure) {
    const int kind = message.bytes.empty() ? -1 : static_cast<int>(message.bytes[0]);
    on_corrupt_message(message.source, concat("kind ", kind, ": ", failure.what()).c_str());
  }
}

void messenger::on_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) {
  services_.dispatch_oversized(start, size, why);
}

void messenger::on_corrupt_message(int source, const char* what_is_wrong) {
  const std::string fate = concat("sent a message that cannot be read (", what_is_wrong, ")");
  if (job_.processes->kill(source)) {
    new_losses.push_back({source, fate + ", and was killed"});
    net_.forget(source);
    return;
  }
  report(concat("process ", peers.own_rank(), " gives up: process ", source, " ", fate));
  job_.processes->abort();
}

}  // namespace ferry::detail
