#include "support/scenario.hpp"

int main(int argc, char** argv) {
  try {
    support::scenarios().at(argc > 1 ? argv[1] : "")(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "uncaught: " << failure.what() << '\n';
    return 3;
  }
}
