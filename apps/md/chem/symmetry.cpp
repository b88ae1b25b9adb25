#include "chem/steps.hpp"

#include <GraphMol/Substruct/SubstructMatch.h>

namespace md {

/// Atoms are matched by their MMFF types and bonds have no order, so the oxygens of a carboxylate are alike.
symmetry_group symmetry_of(const RDKit::ROMol& graph, const std::vector<unsigned>& types) {
  constexpr unsigned most_permutations = 2000;
  symmetry_group group;
  RDKit::RWMol skeleton;
  std::vector<std::optional<unsigned>> places(graph.getNumAtoms());
  for (const RDKit::Atom* atom : graph.atoms()) {
    const std::vector<unsigned> neighbours = neighbours_of(graph, atom->getIdx());
    const bool is_on_carbon = neighbours.size() == 1 && graph.getAtomWithIdx(neighbours[0])->getAtomicNum() == 6;
    if (atom->getAtomicNum() == 1 && is_on_carbon) continue;
    RDKit::Atom label(static_cast<unsigned>(atom->getAtomicNum()));
    label.setIsotope(types[atom->getIdx()]);
    places[atom->getIdx()] = skeleton.addAtom(&label);
    group.atoms.push_back(atom->getIdx());
  }
  for (const RDKit::Bond* bond : graph.bonds()) {
    const std::optional<unsigned> from = places[bond->getBeginAtomIdx()];
    const std::optional<unsigned> to = places[bond->getEndAtomIdx()];
    if (from && to) skeleton.addBond(*from, *to, RDKit::Bond::SINGLE);
  }

  RDKit::SubstructMatchParameters settings;
  settings.uniquify = false;
  settings.maxMatches = most_permutations;
  for (const RDKit::MatchVectType& match : RDKit::SubstructMatch(skeleton, skeleton, settings)) {
    std::vector<std::uint16_t>& permutation = group.permutations.emplace_back(match.size());
    for (const auto& [from, to] : match) permutation[static_cast<std::size_t>(from)] = static_cast<std::uint16_t>(to);
  }
  group.is_complete = group.permutations.size() < most_permutations;
  return group;
}

}  // namespace md
