#pragma once

#include <cstddef>

namespace md {

struct sample_settings {
  double temperature = 300;
  double precision = 0.01;      ///< Of the populations. The run aims at standard errors of a quarter of this.
  std::size_t replicas = 128;   ///< A multiple of `tempering::replica_multiple`.
  std::size_t most_sweeps = 0;  ///< 0 chooses by the molecule's size.
  double lag = 200;             ///< In fs.
  std::size_t states = 0;       ///< 0 chooses by the spectrum.
};

}  // namespace md
