"""Prints pcca_values.hpp: count matrices, and the memberships that deeptime gives for them."""

import deeptime
import numpy as np
from deeptime.markov import pcca


def blocks(sizes, coupling, seed):
    random = np.random.default_rng(seed)
    sets = np.repeat(np.arange(len(sizes)), sizes)
    return np.round(random.uniform(0.2, 1, (len(sets), len(sets))) * np.where(sets[:, None] == sets, 400, coupling))


def chain(energies):
    """A walk along a line of cells."""
    weights = np.exp(-np.array(energies))
    steps = np.diag(np.minimum(weights[1:], weights[:-1]) / 2, 1)
    steps += steps.T
    return np.round(1e4 * (steps + np.diag(weights - steps.sum(axis=1))))


def braces(values):
    return "{" + ", ".join(map(braces, values)) + "}" if np.ndim(values) else f"{values:.5g}"


print(f"// Written by pcca_values.py with deeptime {deeptime.__version__}.\n#pragma once\n")
print('#include "sample/pcca.hpp"\n\nstruct pcca_case {\n  md::matrix counts;\n  md::matrix memberships;\n};\n')
print("inline std::vector<pcca_case> pcca_cases() {\n  return {")
for counts, count in (
    (blocks([2, 3], 8, 1), 2),
    (blocks([3, 2, 2], 12, 2), 3),
    (blocks([2, 2, 3, 1], 5, 3), 4),
    (chain([0, 0.5, 3, 1, 0.6, 3.5, 0.4, 0.2]), 3),
):
    flows = counts + counts.T
    found = pcca(flows / flows.sum(axis=1, keepdims=True), count).memberships
    print(f"      {{{braces(counts)}, {braces(found.round(5))}}},")
print("  };\n}")
