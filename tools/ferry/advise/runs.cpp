#include "runs.hpp"

#include "input_relay.hpp"

#include <ferry/error.hpp>

#include <fmt/core.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>

namespace advisor {
namespace {

namespace fs = std::filesystem;

std::atomic<pid_t> running_program = 0;
std::atomic<bool> is_interrupted = false;

/// The terminal sends its signals to the program too.
void pass_signal_on(int number, siginfo_t* about, void* /*context*/) {
  is_interrupted = true;
  if (const pid_t program = running_program; program > 0 && about->si_code != SI_KERNEL) kill(program, number);
}

/// While it lasts, the signals that would end this process end only the program.
class signal_relay {
 public:
  signal_relay() {
    struct sigaction relay{};
    relay.sa_sigaction = pass_signal_on;
    relay.sa_flags = SA_SIGINFO | SA_RESTART;
    for (auto& [number, before] : earlier_) {
      sigaction(number, nullptr, &before);
      if (before.sa_handler != SIG_IGN) sigaction(number, &relay, nullptr);
    }
  }
  ~signal_relay() {
    for (const auto& [number, before] : earlier_) sigaction(number, &before, nullptr);
  }
  signal_relay(const signal_relay&) = delete;
  signal_relay& operator=(const signal_relay&) = delete;

 private:
  std::array<std::pair<int, struct sigaction>, 3> earlier_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}}};
};

fs::path find_tracer() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {programs, programs / FERRY_HELPERS_FROM_PROGRAMS}) {
    if (fs::exists(folder / "ferry-tracer.so")) return fs::canonical(folder / "ferry-tracer.so");
  }
  throw ferry::error(fmt::format("ferry: ferry-tracer.so is missing from {}. Install ferry again",
                                 (programs / FERRY_HELPERS_FROM_PROGRAMS).lexically_normal().string()));
}

fs::path make_temporary_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  std::string folder = parent / "ferry-advise-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  throw ferry::error(fmt::format("ferry: cannot make a folder in {}: {}. Set TMPDIR to one that can be written",
                                 parent.string(), std::generic_category().message(errno)));
}

bool input_is_a_stream() {
  return isatty(STDIN_FILENO) == 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 && errno == ESPIPE;
}

pid_t start(std::vector<std::string> command, int input, bool shows_output) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  if (input != STDIN_FILENO) posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    if (!shows_output) posix_spawn_file_actions_addopen(&streams, output, "/dev/null", O_WRONLY, 0);
  }
  pid_t program = 0;
  const int failure = posix_spawnp(&program, arguments.front(), &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (failure == 0) return program;
  const bool is_here = command.front().find('/') == std::string::npos && fs::exists(command.front());
  throw ferry::error(fmt::format("ferry: cannot run {}: {}. {}", command.front(),
                                 std::generic_category().message(failure),
                                 is_here ? "Write it as ./" + command.front() : "Give the path of a program after --"));
}

run_outcome run_to_its_end(const std::vector<std::string>& command, int input, bool shows_output) {
  const signal_relay signals;
  const auto start_time = std::chrono::steady_clock::now();
  running_program = start(command, input, shows_output);
  int status = 0;
  rusage usage{};
  while (wait4(running_program, &status, 0, &usage) < 0 && errno == EINTR) continue;
  running_program = 0;
  return {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .was_interrupted = is_interrupted,
          .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count(),
          .peak_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

}  // namespace

program_runner::program_runner(std::vector<std::string> command)
    : command_(std::move(command)),
      folder_(make_temporary_folder()),
      input_start_(isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("OMP_THREAD_LIMIT", "1", 1);
  setenv("KMP_WARNINGS", "0", 1);  // Of a team that the limit makes smaller.
}

program_runner::~program_runner() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

/// The tracer finds the plan, and leaves its records, beside the link that it is loaded by.
fs::path program_runner::prepare_folder(const run_plan& plan) {
  fs::path folder = folder_ / (plan.to == run_plan::purpose::time ? "timed" : "traced");
  fs::create_directory(folder);
  fs::create_symlink(find_tracer(), folder / "tracer.so");
  std::ofstream file(folder / plan_file_name, std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(&plan), sizeof plan).flush()) {
    throw ferry::error(fmt::format("ferry: cannot write to {}. Set TMPDIR to a folder with room", folder_.string()));
  }
  setenv(tracer_variable, (folder / "tracer.so").c_str(), 1);
  return folder;
}

int program_runner::open_input_again() const {
  if (input_start_ >= 0 && lseek(STDIN_FILENO, input_start_, SEEK_SET) >= 0) return STDIN_FILENO;
  const fs::path copy = folder_ / "input";
  return open(fs::exists(copy) ? copy.c_str() : "/dev/null", O_RDONLY | O_CLOEXEC);
}

run_outcome program_runner::run(const run_plan& plan) {
  const fs::path folder = prepare_folder(plan);
  run_outcome outcome;
  if (plan.to == run_plan::purpose::time) {
    std::optional<input_relay> relay;
    if (input_is_a_stream()) relay.emplace(folder_ / "input");
    outcome = run_to_its_end(command_, relay ? relay->programs_end() : STDIN_FILENO, true);
  } else {
    const int input = open_input_again();
    outcome = run_to_its_end(command_, input, false);
    if (input != STDIN_FILENO) close(input);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == record_file_extension) outcome.record_files.push_back(entry.path());
  }
  return outcome;
}

}  // namespace advisor
