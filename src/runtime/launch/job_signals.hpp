#pragma once

namespace ferry::detail {

/// Has a target outlive the signals that a terminal or a batch system sends to every process of a job. What they mean
/// is for the host to decide, and targets die with the host.
///
/// A signal that the program handles or ignores stays so. One that the target raises in itself, directly or by a timer
/// or a limit, still ends it.
void leave_job_signals_to_host();

}  // namespace ferry::detail
