// Built twice, as a host and with OTHER_BUILD as its target. Prints one line per case: its name, then the result or
// the error.
#include "message/random_values.hpp"
#include "mixed/twins.hpp"

#include <ferry/ferry.hpp>

#include <dlfcn.h>

#include <iostream>
#include <limits>
#include <numeric>

#ifdef OTHER_BUILD
int added_in_front(int x) { return -x; }
const auto mentioned = ferry::fn<added_in_front>;
long changed(long x) { return x; }
#else
int only_on_host(int x) { return x; }
int changed(int x) { return x; }
#endif

int square(int x) { return x * x; }
int plus(int x, int y) { return x + y; }
long double third(long double x) { return x / 3; }
samples::everything echo(samples::everything value) { return value; }
double total(std::span<const double> x) { return std::accumulate(x.begin(), x.end(), 0.0); }
void fail() { throw std::out_of_range("thrown there"); }
int ask_host(int x) { return ferry::call(ferry::host(), ferry::fn<square>, x); }

struct counter {
  int add(int n) { return sum += n; }
  int sum;
};

namespace {

template <class Action>
void show(const char* name, Action action) {
  try {
    const auto result = action();
    std::cout << name << ": " << result << '\n';
  } catch (const std::exception& failure) {
    std::cout << name << ": error " << failure.what() << '\n';
  }
}

void* plugin = nullptr;

bool load_plugin(const std::string& path) { return (plugin = dlopen(path.c_str(), RTLD_NOW)) != nullptr; }

template <class Function>
Function* from_plugin(const char* name) {
  return reinterpret_cast<Function*>(dlsym(plugin, name));
}

void show_portable_cases(ferry::target t) {
  show("named", [t] { return ferry::call(t, ferry::fn<square>, 7); });
  show("object", [t] { return ferry::call(t, std::plus<int>{}, 1, 2); });
  show("values",
       [t] { return ferry::call(t, ferry::fn<echo>, samples::generator(3).make()) == samples::generator(3).make(); });
  show("long double", [t] {
    const long double precise = 1 + std::numeric_limits<long double>::epsilon() * 4;
    return std::abs(ferry::call(t, ferry::fn<third>, precise) * 3 - precise) <
           std::numeric_limits<long double>::epsilon() * 2;
  });
  show("exception", [t] { return ferry::call(t, ferry::fn<fail>), 0; });
  show("call back", [t] { return ferry::call(t, ferry::fn<ask_host>, 5); });
  show("buffer", [t] {
    const ferry::buffer<double> data(t, 50'000);
    ferry::copy(std::vector(data.size(), 2.0), data);
    return ferry::call(t, ferry::fn<total>, data);
  });
  show("remote", [t] { return ferry::call(ferry::make_remote<counter>(t, counter{1}), ferry::fn<&counter::add>, 2); });
  show("map", [] { return ferry::map(ferry::targets(), ferry::fn<square>, std::vector{1, 2, 3}).back(); });
  show("reduce", [t] { return ferry::reduce({t, t, t}, ferry::fn<plus>, ferry::fn<square>, 2); });
  show("first twin", [t] { return call_first_twin(t); });
  show("second twin", [t] { return call_second_twin(t); });
}

void show_other_cases(ferry::target t) {
#ifdef OTHER_BUILD
  show("decoy", [t] { return ferry::call(t, [] { return -1; }); });
#else
  show("missing", [t] { return ferry::call(t, ferry::fn<only_on_host>, 1); });
#endif
  show("lambda", [t] { return ferry::call(t, [] { return 1; }); });
  show("pointer", [t] { return ferry::call(t, square, 3); });
  show("mapped pointer", [t] { return ferry::map({t}, square, std::vector{4}).back(); });
  show("method", [t] { return ferry::call(ferry::make_remote<counter>(t, counter{1}), &counter::add, 2); });
  show("changed", [t] { return ferry::call(t, ferry::fn<changed>, 1); });
  show("ambiguous", [t] { return call_first_namesake(t) * 10 + call_second_namesake(t); });
  show("long double buffer", [t] {
    ferry::copy(std::vector{1.0L}, ferry::buffer<long double>(t, 1));
    return 1;
  });
}

void show_library_cases(ferry::target t, const std::string& path) {
  load_plugin(path);
  show("not loaded", [t] { return ferry::call(t, from_plugin<int(int)>("plugin_triple"), 2); });
  ferry::call(t, ferry::fn<load_plugin>, path);
  show("loaded", [t] { return ferry::call(t, from_plugin<int(int)>("plugin_triple"), 2); });
  show("library lambda", [t] { return from_plugin<int(ferry::target)>("plugin_call")(t); });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 1});
  const ferry::target t = ferry::targets().front();
  std::cout << "isa: " << t.info().isa << '\n';
  show_portable_cases(t);
  show_other_cases(t);
  if (argc > 1) show_library_cases(t, argv[1]);
}
