#include "runtime/context.hpp"

#include "base/text.hpp"
#include "device/kernel/failure.hpp"
#include "device/kernel/tracing.hpp"

#include <algorithm>

namespace ferry::detail {

runtime_context::runtime_context(membership joined, options chosen)
    : job(std::move(joined)),
      settings(std::move(chosen)),
      peers(job.processes->infos(), job.rank, job.session, job.part == role::peer || job.routes.size() == 1),
      messages(job, peers, services),
      jobs(peers.own_target(), settings.stack_size, messages.arrival_bell, queued_jobs),
      losses(peers, job, messages, services),
      waits(std::chrono::ceil<duration>(std::chrono::duration<double>(settings.report_waits))),
      progress(job.part, messages, services, jobs, losses, waits),
      ending(job, messages, progress, services),
      progress_thread_(messages, progress, services) {
  services.on<read_trace_clock>([this](int host, const read_trace_clock& asked) {
    start_tracing();
    messages.answer(host, asked.request, trace_time());
  });
  services.on<collect_trace>(
      [this](int host, const collect_trace& asked) { messages.answer(host, asked.request, trace.take()); });
  if (!settings.trace.empty()) start_tracing();
}

void runtime_context::start_tracing() {
  trace.start();
  trace_kernels_with([this](const kernel_time& kernel) {
    const int where =
        peers.own_target(kernel.kind == device::cpu ? cpu_unit : unit_for(kernel.kind, kernel.ordinal)).id();
    trace.add({.kind = trace_event::sort::kernel,
               .name = trace.number_for(describe(kernel.site)),
               .begin = trace_time(kernel.begin),
               .end = trace_time(kernel.end),
               .where = where});
  });
}

runtime_context::~runtime_context() {
  if (traces_kernels) trace_kernels_with(nullptr);
  if (if_running() == this) shut_down();
  services.destroy_services();
}

void runtime_context::start() {
  set_core_share(peers.info(peers.own_rank()).cores);
  const runtime_guard thread_waits_for_instance(runtime_lock);
  progress_thread_.start(job.processes->interval(), [this] { supervise(); });
  instance.store(this, std::memory_order_release);
}

void runtime_context::supervise() {
  for (const loss& each : job.processes->find_losses()) {
    const runtime_guard lock(runtime_lock);
    messages.new_losses.push_back(each);
    losses.settle_new_losses();
  }
  if (has_dropped_errors() && job.part != role::host) {
    const runtime_guard lock(runtime_lock);
    ending.forward_errors();
  }
  for (const auto& each : services.all()) each->supervise();
  if (!waits.is_on()) return;
  std::unique_lock lock(runtime_lock);
  const std::string text = waits.make_report(peers, services);
  lock.unlock();
  if (!text.empty()) report(text);
}

void runtime_context::shut_down() {
  progress_thread_.stop();
  std::for_each(services.all().rbegin(), services.all().rend(), [](const auto& each) { each->stop(); });
  {
    const runtime_guard lock(runtime_lock);
    instance.store(nullptr, std::memory_order_release);
    progress.close();
    for (const auto& each : services.all()) each->on_runtime_end();
  }
  messages.net_.close();
  set_core_share(0);
}

void runtime_context::disown() noexcept {
  instance = nullptr;
  traces_kernels = false;
  queued_jobs = 0;
  runtime_lock.reset();
}

void runtime_context::throw_no_runtime() {
  {
    const runtime_guard lock(runtime_lock);
    stop_here_if_exiting();
  }
  throw make_error("no runtime is alive. Start main with: ferry::runtime runtime(argc, argv);");
}

}  // namespace ferry::detail

ferry::target ferry::host() {
  return detail::runtime_context::current().peers.target_of(detail::process_table::host_rank);
}

ferry::target ferry::this_target() { return detail::runtime_context::current().progress.own_jobs().self; }
