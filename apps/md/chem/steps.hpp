// The steps of `prepare`. Those that refuse a molecule throw `std::runtime_error`.
#pragma once

#include "chem/preparation.hpp"

#include <GraphMol/RWMol.h>

#include <memory>

namespace md {

using chemical_graph = std::unique_ptr<RDKit::RWMol>;

/// Sanitised, with the hydrogens that the record has. Coordinates are flagged as 3-D only if they are a structure.
chemical_graph parse(const record& input, std::vector<std::string>& notes);

struct typed_field {
  force_field field;
  std::vector<unsigned> types;  ///< MMFF's number for each atom.
};

typed_field assign_force_field(const RDKit::ROMol& graph, const model_settings& model);

/// A minimum with the stereochemistry that the graph specifies.
structure embed(const RDKit::ROMol& graph, const force_field& field, std::uint64_t seed);

void set_positions(RDKit::RWMol& graph, const structure& positions);
structure positions_of(const RDKit::ROMol& graph);

/// Sets the graph's stereochemistry from its coordinates. Returns whether embedding has chosen some that was open.
bool fix_stereochemistry(RDKit::RWMol& graph, bool was_embedded);
std::vector<stereo_guard> guards_of(const RDKit::ROMol& graph);
bool is_nh_imine(const RDKit::Atom& atom);

symmetry_group symmetry_of(const RDKit::ROMol& graph, const std::vector<unsigned>& types);

/// Sets the rotors, the puckers and the dihedrals, from the force field and the symmetry.
void find_motions(const RDKit::ROMol& graph, molecule& prepared);

std::string drawing_of(const RDKit::ROMol& graph, const molecule& prepared);

std::vector<unsigned> neighbours_of(const RDKit::ROMol& graph, unsigned atom);
std::vector<unsigned> neighbours_of(const RDKit::ROMol& graph, unsigned atom, unsigned except);

}  // namespace md
