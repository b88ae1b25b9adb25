#include "chem/steps.hpp"

#include <GraphMol/Substruct/SubstructMatch.h>

namespace md {
namespace {

/// By atom: what it must share with those that it can stand for, or 0 if it is left out.
using labelling = std::vector<unsigned>;

/// Bonds have no order, so the oxygens of a carboxylate are alike.
symmetry_group group_of(const RDKit::ROMol& graph, const labelling& labels) {
  constexpr unsigned most_permutations = 2000;
  symmetry_group group;
  RDKit::RWMol skeleton;
  std::vector<unsigned> places(labels.size());
  for (unsigned atom = 0; atom < labels.size(); ++atom) {
    if (labels[atom] == 0) continue;
    RDKit::Atom stand_in(6);
    stand_in.setIsotope(labels[atom]);
    places[atom] = skeleton.addAtom(&stand_in);
    group.atoms.push_back(atom);
  }
  for (const RDKit::Bond* bond : graph.bonds()) {
    const unsigned from = bond->getBeginAtomIdx();
    const unsigned to = bond->getEndAtomIdx();
    if (labels[from] != 0 && labels[to] != 0) skeleton.addBond(places[from], places[to], RDKit::Bond::SINGLE);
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

/// Each tert-butyl, CF3 or sulfonate multiplies the permutations by six. Its centre then stands for it.
labelling without_triple_tips(const RDKit::ROMol& graph, const labelling& labels) {
  constexpr unsigned type_count = 100;
  const auto is_kept = [&](unsigned atom) { return labels[atom] != 0; };
  labelling fewer = labels;
  for (unsigned centre = 0; centre < labels.size(); ++centre) {
    std::vector<unsigned> tips = neighbours_of(graph, centre);
    std::erase_if(tips, [&](unsigned each) {
      return !is_kept(each) || std::ranges::any_of(neighbours_of(graph, each, centre), is_kept);
    });
    if (tips.size() != 3 || labels[tips[0]] != labels[tips[1]] || labels[tips[0]] != labels[tips[2]]) continue;
    fewer[centre] += type_count * labels[tips[0]];
    for (const unsigned tip : tips) fewer[tip] = 0;
  }
  return fewer;
}

}  // namespace

symmetry_group symmetry_of(const RDKit::ROMol& graph, const std::vector<unsigned>& types) {
  labelling labels = types;
  for (const RDKit::Atom* atom : graph.atoms()) {
    const std::vector<unsigned> neighbours = neighbours_of(graph, atom->getIdx());
    const bool is_on_carbon = neighbours.size() == 1 && graph.getAtomWithIdx(neighbours[0])->getAtomicNum() == 6;
    if (atom->getAtomicNum() == 1 && is_on_carbon) labels[atom->getIdx()] = 0;
  }
  const symmetry_group whole = group_of(graph, labels);
  return whole.is_complete ? whole : group_of(graph, without_triple_tips(graph, labels));
}

}  // namespace md
