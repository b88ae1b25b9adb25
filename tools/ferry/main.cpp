// The `ferry` command.
#include "commands.hpp"

#include <ferry/error.hpp>
#include <ferry/runtime.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace {

constexpr int wrong_usage = 2;

}  // namespace

int main(int argc, char** argv) {
  CLI::App app(
      "Shows the targets that a ferry program gets here, measures them, and sums up traces. Start info and probe as "
      "you "
      "would start the program: with the same FERRY_ variables, or under mpirun.",
      "ferry");
  app.set_version_flag("--version", "ferry " FERRY_VERSION);
  app.failure_message(CLI::FailureMessage::help);
  app.require_subcommand(0, 1);
  const CLI::App* info = app.add_subcommand("info", "List the targets, and the back ends built in");
  CLI::App* probe = app.add_subcommand("probe", "Measure each target's latency, bandwidth and arithmetic rate");

  command::probe_request request;
  const CLI::Option* json = probe
                                ->add_option("--json", request.profile_path,
                                             "Write a machine profile to FILE, or print it instead of the tables")
                                ->expected(0, 1)
                                ->option_text("[FILE]");
  probe->add_option("--target", request.ids, "Measure only these, by the IDs that `ferry info` lists")
      ->delimiter(',')
      ->check(CLI::NonNegativeNumber)
      ->option_text("ID,...");

  CLI::App* trace = app.add_subcommand("trace", "Print the utilisation, transfers and critical path of a trace");
  std::string trace_path;
  trace->add_option("FILE", trace_path, "A file that FERRY_TRACE named")->required();

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? EXIT_SUCCESS : wrong_usage;
  }
  request.wants_profile = json->count() != 0;

  try {
    bool succeeded = true;
    if (trace->parsed()) {
      command::summarise_trace(trace_path);
    } else {
      const ferry::runtime runtime(argc, argv);
      succeeded = info->parsed() ? command::show_info() : command::probe(request);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw ferry::error("ferry: cannot write the output");
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
