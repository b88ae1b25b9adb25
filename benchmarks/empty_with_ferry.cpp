// Starts and ends its targets.
#include <ferry/runtime.hpp>

int main(int argc, char** argv) { const ferry::runtime runtime(argc, argv); }
