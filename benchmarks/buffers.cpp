// Making and dropping memory, with ferry and with the C library.
#include "ferry_calls.hpp"
#include "measurement_server.hpp"

#include <ferry/ferry.hpp>

#include <cstddef>
#include <cstdlib>
#include <map>
#include <string>

namespace {

/// So that the compiler can drop neither the memory nor what is written to it.
void let_escape(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

double make_buffers(ferry::target where, std::size_t count, std::size_t size) {
  return bench::seconds_each(count, [=] { bench::check(ferry::buffer<char>(where, size).size() == size); });
}

double buffer_from_host(const bench::request& request) {
  return make_buffers(ferry::targets().front(), request.count, request.size);
}

double buffer_on_own_target(const bench::request& request) {
  const ferry::target t = ferry::targets().front();
  return ferry::call(t, make_buffers, t, request.count, request.size);
}

/// Zeroed memory that is ready for use, and the one call that it would take to ask a target for it.
double calloc_and_call(const bench::request& request) {
  constexpr std::size_t page = 4096;
  const ferry::target t = ferry::targets().front();
  return bench::seconds_each(request.count, [t, size = request.size] {
    char* const memory = static_cast<char*>(std::calloc(size, 1));
    bench::check(memory != nullptr);
    for (std::size_t offset = 0; offset < size; offset += page) memory[offset] = 1;
    let_escape(memory);
    std::free(memory);
    bench::check(ferry::call(t, bench::successor, 1) == 2);
  });
}

double make_scratch(const bench::request& request) {
  return bench::seconds_each(request.count,
                             [size = request.size] { let_escape(ferry::scratch<char>(size).span().data()); });
}

double malloc_and_free(const bench::request& request) {
  return bench::seconds_each(request.count, [size = request.size] {
    void* const memory = std::malloc(size);
    let_escape(memory);
    std::free(memory);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  bench::announce_job();
  const std::map<std::string, double (*)(const bench::request&)> measures{
      {"buffer_from_host", buffer_from_host}, {"buffer_on_own_target", buffer_on_own_target},
      {"calloc_and_call", calloc_and_call},   {"scratch", make_scratch},
      {"malloc_and_free", malloc_and_free},
  };
  bench::serve([&measures](const bench::request& request) { return measures.at(request.measure)(request); });
}
