// Changes the host's state and calls code that uses it. Prints "case: result", for host_state.py to judge.
#include "mixed/state_library.hpp"

#include <ferry/ferry.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

// Not private to this file, or the compiler would fold those that never change.
double viscosity = 0;
double gravity = 9;
double summed[16];
double behind_summed[16];
double table[100];
double huge[1 << 24];
std::vector<double> weights;
std::vector<double> presized(1000);
std::string title = "none";
double* block = nullptr;
double (*law)(double) = nullptr;
int calls = 0;
std::atomic<int> atomic_calls{0};
int steps_reported = 0;
double work_space[100];
std::map<int, double> squares;
std::vector<int> journal;
std::mutex guard;

struct parameters {
  int steps = 1;
  double length = 0;
  static inline double scale = 0;
} settings;

namespace {

double file_static = 0;

ferry::target first() { return ferry::targets().at(0); }
ferry::target second() { return ferry::targets().at(1); }

template <class Action>
void show(const char* name, Action action) {
  try {
    const auto result = action();
    std::cout << name << ": " << result << '\n';
  } catch (const ferry::error& failure) {
    std::cout << name << ": error " << failure.what() << '\n';
  }
}

/// All go through one handler, which keeps this file quick to compile.
void show_call(const char* name, double (*function)(double)) {
  show(name, [function] { return ferry::call(first(), function, 4.0); });
}

void run_everywhere(void (*function)(double), double value) { ferry::broadcast(ferry::targets(), function, value); }

void set_everywhere(void (*function)(double), double value) {
  function(value);
  run_everywhere(function, value);
}

std::size_t place(double number) { return static_cast<std::size_t>(number); }

[[gnu::noinline]] double drag(double speed) { return viscosity * speed; }
[[gnu::noinline]] double twice_drag(double speed) { return 2 * drag(speed); }
[[gnu::noinline]] double apply(double (*function)(double), double value) { return function(value) + 0.0; }
[[gnu::noinline]] double element(const std::vector<double>& values, double i) { return values[place(i)]; }
double unrelated(double value) { return value; }

parameters& singleton() {
  static parameters only;
  return only;
}

struct fluid {
  virtual ~fluid() = default;
  [[nodiscard]] virtual double resistance(double speed) const { return speed; }
};

struct honey : fluid {
  [[nodiscard]] double resistance(double speed) const override { return viscosity * speed; }
  [[nodiscard]] double thickness(double factor) const { return viscosity * factor; }
  [[nodiscard]] double colour(double shade) const { return shade; }
};

[[gnu::noinline]] std::unique_ptr<fluid> make_fluid(double speed) {
  if (speed > 0) return std::make_unique<honey>();
  return std::make_unique<fluid>();
}

void show_kinds_of_variable() {
  file_static = parameters::scale = settings.length = singleton().length = table[4] = presized[500] = gravity = 2;
  weights.assign(10, 2.0);
  title = "channel";
  block = table;
  law = unrelated;
  library_exported = 2;
  set_library_private(2);
  static const std::vector<double> of_caller(5, 2.0);
  show_call("of_caller", [](double x) { return x * static_cast<double>(of_caller.size()); });
  show_call("file_static", [](double x) { return x * file_static; });
  show_call("gravity", [](double x) { return x * gravity; });
  show_call("parameters::scale", [](double x) { return x * parameters::scale; });
  show_call("settings", [](double x) { return x * settings.length; });
  show_call("singleton()::only", [](double x) { return x * singleton().length; });
  show_call("table", [](double i) { return table[place(i)]; });
  show_call("presized", [](double i) { return presized[place(i) * 125]; });
  show_call("weights", [](double i) { return weights[place(i)] + element(weights, i); });
  show_call("title", [](double i) { return static_cast<double>(title[place(i)]); });
  show_call("block", [](double i) { return block[place(i)]; });
  show_call("law", [](double x) { return law(x); });
  show_call("library_exported", [](double x) { return x * read_library_exported(); });
  show_call("library_private", [](double x) { return x * read_library_private(); });
}

void show_ways_to_reach(const std::string& when, const ferry::remote<honey>& object) {
  const auto named = [&when](const char* way) { return when + ' ' + way; };
  show_call(named("call").c_str(), drag);
  show_call(named("levels").c_str(), [](double x) { return twice_drag(x) / 2; });
  show_call(named("pointer").c_str(), [](double x) { return apply(x > 0 ? drag : unrelated, x); });
  show_call(named("function").c_str(), [](double x) { return std::function<double(double)>(drag)(x); });
  show_call(named("thread").c_str(), [](double x) {
    std::thread([&x] { x = drag(x); }).join();
    return x;
  });
  show_call(named("loop").c_str(), [](double x) {
    return ferry::parallel_reduce(std::size_t{1}, 0.0, std::plus<>{}, [x](std::size_t /*i*/) { return drag(x); });
  });
  show_call(named("virtual").c_str(), [](double x) { return make_fluid(x)->resistance(x); });
  show_call(named("nested").c_str(), [](double x) { return ferry::call(second(), drag, x); });
  show(named("lambda").c_str(), [] { return ferry::async(second(), [] { return viscosity * 4; }).get(); });
  show(named("argument").c_str(), [] { return ferry::call(first(), apply, drag, 4.0); });
  show(named("map").c_str(), [] { return ferry::map(ferry::targets(), drag, std::vector{4.0, 4.0}).back(); });
  show(named("broadcast").c_str(), [] { return ferry::broadcast(ferry::targets(), drag, 4.0).back(); });
  show(named("method").c_str(), [&] { return ferry::call(object, &honey::thickness, 4.0); });
  show(named("virtual method").c_str(), [&] { return ferry::call(object, &honey::resistance, 4.0); });
  show(named("spmd").c_str(), [] {
    const auto member = [](ferry::team members) { return members.barrier(), drag(4); };
    return ferry::spmd(ferry::targets(), member).back();
  });
  show(named("task").c_str(), [] {
    ferry::graph graph;
    return graph.submit(drag, 4.0).get();
  });
}

void show_changes_in_time() {
  const auto set_weights = [](double value) { weights.assign(10, value); };
  const auto weigh = [](double i) { return weights[place(i)]; };
  set_everywhere(set_weights, 3);
  show_call("vector after broadcast", weigh);
  weights[7] = 5;
  show_call("vector changed again", weigh);

  const auto set_title = [](double length) { title.assign(place(length), 'x'); };
  const auto measure = [](double /*unused*/) { return static_cast<double>(title.size()); };
  set_everywhere(set_title, 40);
  show_call("string after broadcast", measure);
  title[30] = 'y';
  show_call("string changed again", measure);

  const auto look_up = [](double i) { return huge[place(i) * 1'000'000]; };
  show_call("huge at first", look_up);
  huge[4'000'000] = 1;
  show_call("huge changed", look_up);

  // Each call is judged by the value that the host had when it made it.
  show("queued", [] {
    std::vector<ferry::future<double>> results;
    for (int step = 1; step <= 100; ++step) {
      viscosity = step;
      ferry::post(first(), +[](double value) { viscosity = value; }, viscosity);
      results.push_back(ferry::async(first(), drag, 1.0));
    }
    double sum = 0;
    for (ferry::future<double>& each : results) sum += each.get();
    return sum;
  });
}

double count_call(double /*unused*/) { return ++calls + ++atomic_calls; }
double calls_so_far(double /*unused*/) { return calls + atomic_calls; }
double note_progress(double /*unused*/) { return ++steps_reported; }

double cached_square(double x) {
  const std::lock_guard lock(guard);
  return squares.try_emplace(static_cast<int>(x), x * x).first->second;
}

double with_statics(double x) {
  static int failures = 0;
  if (x >= 0) return x;
  static const std::vector<double> fallback(3, 1.0);
  return fallback[0] * ++failures;
}

[[gnu::noinline]] double sum_of_copies(double x) {
  std::fill(std::begin(work_space), std::end(work_space), x);
  return apply([](double /*unused*/) { return std::accumulate(work_space, work_space + 100, 0.0); }, x);
}

void show_own_state() {
  for (const double hosts_last : {4.0, 5.0}) {
    sum_of_copies(hosts_last);
    show_call(hosts_last == 4 ? "scratch" : "scratch again", sum_of_copies);
  }
  count_call(0);
  show_call("counter", count_call);
  count_call(0);
  show_call("counter read", calls_so_far);
  show("counter of an idle target",
       [] { return ferry::call(second(), +[](double /*unused*/) { return 1.0 * calls; }, 0.0); });
  cached_square(3);
  show_call("cache cleared", [](double x) { return squares.clear(), x; });
  show_call("cache", cached_square);
  journal.push_back(1);
  show_call("vector cleared", [](double x) { return journal.clear(), x; });
  show_call("vector read", [](double x) { return x + static_cast<double>(journal.size()); });
  with_statics(-1);
  show_call("statics", with_statics);
  {
    const std::lock_guard lock(guard);
    show_call("mutex", cached_square);
  }
  show_call("stream", [](double x) { return std::cout << std::flush, x; });
  const auto call_back = [](double x) { return ferry::call(ferry::host(), note_progress, x); };
  show_call("call back", call_back);
  show_call("call back again", call_back);
  behind_summed[0] = 1;
  show_call("neighbour", [](double x) { return std::accumulate(summed, summed + 16, x); });
  run_everywhere([](double value) { gravity = value; }, 9);
  show_call("set to what it was", [](double x) { return x * gravity; });
}

std::string describe_environment() {
  const char* const value = std::getenv("STATE_TEST");
  const mode_t mask = umask(0);
  umask(mask);
  return std::filesystem::current_path().filename().string() + ' ' + (value != nullptr ? value : "unset") + ' ' +
         std::to_string(mask);
}

void show_environment() {
  const auto on_first = [] { return ferry::call(first(), describe_environment); };
  const int start = open(".", O_RDONLY | O_CLOEXEC);
  for (const char* folder : {"one", "two", "gone"}) std::filesystem::create_directory(folder);
  umask(7);
  on_first();
  std::filesystem::current_path("one");
  show("current_path", on_first);

  ferry::future<std::string> waiting = ferry::async(first(), [] {
    ferry::call(second(), [] { usleep(100'000); });
    return describe_environment();
  });
  ferry::post(first(), [] { usleep(20'000); });
  ferry::future<std::string> earlier = ferry::async(first(), describe_environment);
  if (chdir("../two") != 0) std::abort();
  setenv("STATE_TEST", "set", 1);
  umask(63);
  show("chdir", on_first);
  show("resumed", [&] { return waiting.get(); });
  show("call before chdir", [&] { return earlier.get(); });
  show("nested chdir", [] { return ferry::call(first(), [] { return ferry::call(second(), describe_environment); }); });

  if (chdir("../one") != 0) std::abort();
  unsetenv("STATE_TEST");
  show("task chdir", [] {
    ferry::graph graph;
    return graph.submit(describe_environment).get();
  });
  if (chdir("../gone") != 0 || rmdir("../gone") != 0) std::abort();
  show("no directory", on_first);
  if (fchdir(start) != 0) std::abort();
  show("fchdir", on_first);
}

void crash_for_lack_of_a_global() {
  weights.assign(10, 2.0);
  show_call("crash", [](double i) {
    if (i < 0) weights.clear();
    return weights[place(i)];
  });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 3});
  if (argc > 1) return crash_for_lack_of_a_global(), 0;

  const ferry::remote<honey> object = ferry::make_remote<honey>(first());
  show_ways_to_reach("untouched", object);
  viscosity = 0.5;
  show_ways_to_reach("set", object);
  show_call("unrelated", unrelated);
  show("unrelated method", [&] { return ferry::call(object, &honey::colour, 4.0); });
  run_everywhere([](double value) { viscosity = value; }, viscosity);
  show_ways_to_reach("broadcast", object);
  viscosity = 0;
  show_ways_to_reach("reset", object);

  show_kinds_of_variable();
  show_changes_in_time();
  show_own_state();
  show_environment();
}
