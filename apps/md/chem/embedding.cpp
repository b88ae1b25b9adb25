// A first 3-D structure, of the isomer that a graph specifies.
#include "chem/steps.hpp"
#include "kernel/batches.hpp"

#include <GraphMol/DistGeomHelpers/Embedder.h>
#include <GraphMol/MolOps.h>

namespace md {
namespace {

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

/// Plain distance geometry: ETKDG's preferred torsions would cost more than the search takes to find them.
/// A lenient attempt leaves out the demands that RDKit fails to meet in small rings.
std::optional<structure> rough_structure(const RDKit::ROMol& graph, bool is_lenient, random_stream& random) {
  constexpr unsigned too_many_for_eigenvectors = 150;
  RDKit::RWMol copy(graph);
  if (is_lenient) {
    for (RDKit::Bond* bond : copy.bonds()) bond->setStereo(RDKit::Bond::STEREONONE);
    for (RDKit::Atom* atom : copy.atoms()) {
      if (atom->getDegree() == 3) atom->setChiralTag(RDKit::Atom::CHI_UNSPECIFIED);
    }
  }
  RDKit::DGeomHelpers::EmbedParameters settings;
  settings.ignoreSmoothingFailures = is_lenient;
  settings.useRandomCoords = is_lenient || graph.getNumAtoms() > too_many_for_eigenvectors;
  settings.maxIterations = 30;
  settings.randomSeed = 1 + static_cast<int>(random.below(40'000));  // RDKit multiplies it, in an int.
  if (RDKit::DGeomHelpers::EmbedMolecule(copy, settings) < 0) return std::nullopt;
  structure positions = positions_of(copy);
  set_side_by_side(copy, positions);
  return positions;
}

std::vector<stereo_guard> specified_double_bonds(const RDKit::ROMol& graph) {
  std::vector<stereo_guard> guards;
  for (const RDKit::Bond* bond : graph.bonds()) {
    if (bond->getStereo() <= RDKit::Bond::STEREOANY || bond->getStereoAtoms().size() != 2) continue;
    const bool is_cis = bond->getStereo() == RDKit::Bond::STEREOZ || bond->getStereo() == RDKit::Bond::STEREOCIS;
    guards.push_back({{static_cast<unsigned>(bond->getStereoAtoms()[0]), bond->getBeginAtomIdx(), bond->getEndAtomIdx(),
                       static_cast<unsigned>(bond->getStereoAtoms()[1])},
                      is_cis ? stereo_guard::rule::cis : stereo_guard::rule::trans});
  }
  return guards;
}

/// Distance geometry may leave a double bond half turned. In this field it has one well, on the right side.
force_field pulling_towards(const std::vector<stereo_guard>& double_bonds, force_field field,
                            const RDKit::ROMol& graph) {
  constexpr double pull = 30;
  for (const stereo_guard& wanted : double_bonds) {
    const unsigned near = wanted.atoms[1];
    const unsigned far = wanted.atoms[2];
    std::erase_if(field.torsions, [&](const force_field::torsion& each) {
      return std::minmax(each.atoms[1], each.atoms[2]) == std::minmax(near, far);
    });
    for (const unsigned first : neighbours_of(graph, near, far)) {
      for (const unsigned last : neighbours_of(graph, far, near)) {
        const bool is_like_guard = (first == wanted.atoms[0]) == (last == wanted.atoms[3]);
        const bool is_cis = is_like_guard == (wanted.demands == stereo_guard::rule::cis);
        field.torsions.push_back({{first, near, far, last}, {is_cis ? -pull : pull, 0, 0}});
      }
    }
  }
  return field;
}

bool keeps_centres(const RDKit::ROMol& graph, const structure& positions) {
  for (const RDKit::Atom* atom : graph.atoms()) {
    const bool is_clockwise = atom->getChiralTag() == RDKit::Atom::CHI_TETRAHEDRAL_CW;
    if (!is_clockwise && atom->getChiralTag() != RDKit::Atom::CHI_TETRAHEDRAL_CCW) continue;
    const std::vector<unsigned> ends = neighbours_of(graph, atom->getIdx());
    const std::array corners{ends.size() > 3 ? ends[3] : atom->getIdx(), ends.at(0), ends.at(1), ends.at(2)};
    if ((margin_of(stereo_guard::rule::positive_volume, points_at(positions, corners)) < 0) != is_clockwise)
      return false;
  }
  return true;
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

structure embed(const RDKit::ROMol& graph, const force_field& field, std::uint64_t seed) {
  constexpr unsigned most_attempts = 20;
  constexpr unsigned most_failures = 4;  // Of distance geometry itself, which are slow.
  const std::vector<stereo_guard> double_bonds = specified_double_bonds(graph);
  const force_field pulling = pulling_towards(double_bonds, field, graph);
  random_stream random{seed};
  for (unsigned attempt = 0, failures = 0; attempt < most_attempts && failures < most_failures; ++attempt) {
    std::optional<structure> start = rough_structure(graph, failures != 0, random);
    if (!start) {
      ++failures;
      continue;
    }
    if (!double_bonds.empty()) start = minimise<float>(pulling, {&*start, 1}, 0.1).front().positions;
    const conformer minimum = minimise_fully(field, {&*start, 1}).front();
    const structure& positions = minimum.positions;
    if (std::isfinite(minimum.energy) && obeys(positions, double_bonds) && keeps_centres(graph, positions))
      return positions;
  }
  throw std::runtime_error(
      "no 3-D structure was found for it. Check that its stereochemistry is possible, or give 3-D coordinates in an "
      "SDF");
}

}  // namespace md
