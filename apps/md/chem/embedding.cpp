// Coordinates, and the stereochemistry that goes with them.
#include "chem/steps.hpp"

#include <GraphMol/DistGeomHelpers/Embedder.h>
#include <GraphMol/MolOps.h>

namespace md {
namespace {

bool has_stereo(const RDKit::Bond& bond) { return bond.getStereo() > RDKit::Bond::STEREOANY; }

/// RDKit does not check the double bonds of what it embeds.
bool keeps_double_bonds(const RDKit::ROMol& graph) {
  const structure positions = positions_of(graph);
  for (const RDKit::Bond* bond : graph.bonds()) {
    if (!has_stereo(*bond) || bond->getStereoAtoms().size() != 2) continue;
    const bool is_cis = bond->getStereo() == RDKit::Bond::STEREOZ || bond->getStereo() == RDKit::Bond::STEREOCIS;
    const std::array atoms{static_cast<unsigned>(bond->getStereoAtoms()[0]), bond->getBeginAtomIdx(),
                           bond->getEndAtomIdx(), static_cast<unsigned>(bond->getStereoAtoms()[1])};
    if ((std::cos(radians_of(positions, atoms)) > 0) != is_cis) return false;
  }
  return true;
}

/// They are embedded on top of each other.
void set_side_by_side(const RDKit::ROMol& graph, structure& positions) {
  constexpr double gap = 3;
  std::vector<std::vector<int>> fragments;
  RDKit::MolOps::getMolFrags(graph, fragments);
  double free_from = 0;
  for (const std::vector<int>& atoms : fragments) {
    const auto x_of = [&](int atom) -> double& { return positions[static_cast<std::size_t>(atom)].x; };
    const auto [leftmost, rightmost] = std::ranges::minmax(atoms, {}, x_of);
    const double shift = free_from - x_of(leftmost);
    for (const int atom : atoms) x_of(atom) += shift;
    free_from = x_of(rightmost) + gap;
  }
}

stereo_guard guard_for(std::array<unsigned, 4> atoms, const structure& positions) {
  constexpr stereo_guard::rule rule = stereo_guard::rule::positive_volume;
  if (margin_of(rule, points_at(positions, atoms)) < 0) std::swap(atoms[2], atoms[3]);
  return {atoms, rule};
}

}  // namespace

void set_positions(RDKit::RWMol& graph, const structure& positions) {
  auto coordinates = std::make_unique<RDKit::Conformer>(graph.getNumAtoms());
  for (unsigned atom = 0; atom < positions.size(); ++atom) {
    coordinates->setAtomPos(atom, {positions[atom].x, positions[atom].y, positions[atom].z});
  }
  graph.clearConformers();
  graph.addConformer(coordinates.release(), true);
}

structure positions_of(const RDKit::ROMol& graph) {
  structure positions;
  for (const RDGeom::Point3D& each : graph.getConformer().getPositions()) positions.push_back({each.x, each.y, each.z});
  return positions;
}

structure embed(const RDKit::ROMol& graph, std::uint64_t seed) {
  constexpr unsigned attempts = 6;
  constexpr unsigned too_many_for_eigenvectors = 150;
  RDKit::RWMol copy(graph);
  random_stream random{seed};
  for (unsigned attempt = 0; attempt < attempts; ++attempt) {
    // Plain distance geometry. ETKDG's preferred torsions would cost more than the search takes to find them.
    RDKit::DGeomHelpers::EmbedParameters settings;
    settings.ignoreSmoothingFailures = attempt >= attempts / 2;
    settings.useRandomCoords = attempt % 2 == 1 || graph.getNumAtoms() > too_many_for_eigenvectors;
    settings.maxIterations = 20;
    settings.randomSeed = 1 + static_cast<int>(random.below(40'000));  // RDKit multiplies it, in an int.
    if (RDKit::DGeomHelpers::EmbedMolecule(copy, settings) < 0 || !keeps_double_bonds(copy)) continue;
    structure positions = positions_of(copy);
    set_side_by_side(copy, positions);
    return positions;
  }
  throw std::runtime_error(
      "no 3-D structure was found for it. Check that its stereochemistry is possible, or give 3-D coordinates in an "
      "SDF");
}

/// Every tetrahedral atom is guarded: one that is no stereocentre loses nothing by it.
std::vector<stereo_guard> fix_stereochemistry(RDKit::RWMol& graph) {
  for (RDKit::Bond* bond : graph.bonds()) {
    bond->setBondDir(RDKit::Bond::NONE);
    bond->setStereo(RDKit::Bond::STEREONONE);
    bond->clearProp(RDKit::common_properties::_UnknownStereo);
  }
  RDKit::MolOps::assignStereochemistryFrom3D(graph);
  const structure positions = positions_of(graph);
  std::vector<stereo_guard> guards;
  for (const RDKit::Atom* atom : graph.atoms()) {
    std::vector<unsigned> corners = neighbours_of(graph, atom->getIdx());
    if (corners.size() == 3 && atom->getChiralTag() != RDKit::Atom::CHI_UNSPECIFIED) corners.push_back(atom->getIdx());
    if (corners.size() == 4) guards.push_back(guard_for({corners[0], corners[1], corners[2], corners[3]}, positions));
  }
  for (const RDKit::Bond* bond : graph.bonds()) {
    if (!has_stereo(*bond)) continue;
    const unsigned near = bond->getBeginAtomIdx();
    const unsigned far = bond->getEndAtomIdx();
    const std::array atoms{neighbours_of(graph, near, far).at(0), near, far, neighbours_of(graph, far, near).at(0)};
    const bool is_cis = std::cos(radians_of(positions, atoms)) > 0;
    guards.push_back({atoms, is_cis ? stereo_guard::rule::cis : stereo_guard::rule::trans});
  }
  return guards;
}

}  // namespace md
