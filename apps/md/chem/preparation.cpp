#include "chem/preparation.hpp"

#include "chem/steps.hpp"

#include <GraphMol/FileParsers/FileParsers.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/SanitException.h>
#include <GraphMol/SmilesParse/SmilesWrite.h>
#include <RDGeneral/FileParseException.h>
#include <fmt/core.h>

#include <map>

namespace md {
namespace {

/// In Hill's order, with the charge.
std::string formula_of(const RDKit::ROMol& graph) {
  std::map<std::string, unsigned> counts;
  for (const RDKit::Atom* atom : graph.atoms()) {
    ++counts[atom->getSymbol()];
    if (atom->getTotalNumHs() != 0) counts["H"] += atom->getTotalNumHs();
  }
  std::string formula;
  const auto write = [&](const std::string& symbol, unsigned count) {
    formula += count == 1 ? symbol : symbol + std::to_string(count);
  };
  if (counts.contains("C")) {
    for (const char* first : {"C", "H"}) {
      if (const auto found = counts.extract(first)) write(found.key(), found.mapped());
    }
  }
  for (const auto& [symbol, count] : counts) write(symbol, count);
  const int charge = RDKit::MolOps::getFormalCharge(graph);
  if (charge != 0) write(charge > 0 ? "+" : "-", static_cast<unsigned>(std::abs(charge)));
  return formula;
}

std::string smiles_of(const RDKit::ROMol& graph) {
  RDKit::RWMol bare(graph);
  RDKit::MolOps::removeHs(bare, false, false, true);
  return RDKit::MolToSmiles(bare);
}

void keep_largest_fragment(chemical_graph& graph, std::vector<std::string>& notes) {
  std::vector<int> fragment_of;
  if (RDKit::MolOps::getMolFrags(*graph, fragment_of) == 1) return;
  const std::vector<RDKit::ROMOL_SPTR> fragments = RDKit::MolOps::getMolFrags(*graph);
  const auto size_of = [](const RDKit::ROMOL_SPTR& each) {
    return std::pair(each->getNumHeavyAtoms(), each->getNumAtoms(false));
  };
  const RDKit::ROMOL_SPTR largest = std::ranges::max(fragments, {}, size_of);
  std::string dropped;
  for (const RDKit::ROMOL_SPTR& each : fragments) {
    if (each != largest && dropped.size() < 100) dropped += (dropped.empty() ? "" : ", ") + formula_of(*each);
  }
  notes.push_back(fmt::format("kept the largest fragment, {}, and left out {}", formula_of(*largest), dropped));
  graph = std::make_unique<RDKit::RWMol>(*largest);
  RDKit::MolOps::assignStereochemistry(*graph, true, true);
}

/// In an SDF the atoms that were given keep their numbers.
void add_hydrogens(RDKit::RWMol& graph, bool has_structure, const record& input, std::vector<std::string>& notes) {
  const unsigned given = graph.getNumAtoms();
  if (has_structure) RDKit::MolOps::assignStereochemistryFrom3D(graph, -1, false);
  RDKit::MolOps::addHs(graph, false, has_structure);
  const unsigned added = graph.getNumAtoms() - given;
  if (added != 0 && input.format != notation::smiles) {
    notes.push_back(fmt::format("added {} {}", added, added == 1 ? "hydrogen" : "hydrogens"));
  }
}

/// With no wedges, which would hold for one conformer only.
std::string connection_table_of(const RDKit::ROMol& graph) {
  RDKit::RWMol copy(graph);
  RDKit::getSubstanceGroups(copy).clear();
  copy.setStereoGroups({});
  copy.setProp(RDKit::common_properties::_MolFileChiralFlag, 1U);
  const std::string block = RDKit::MolToMolBlock(copy);
  std::string table = block.substr(block.rfind('\n', block.find("V2000")) + 1);
  std::size_t line = 0;
  for (unsigned number = 0; number <= graph.getNumAtoms() + graph.getNumBonds(); ++number) {
    const bool is_wedge = number > graph.getNumAtoms() && table[line + 8] == '1';
    if (is_wedge) table[line + 11] = '0';
    line = table.find('\n', line) + 1;
  }
  return table;
}

void describe_for_search(RDKit::RWMol& graph, const std::vector<unsigned>& types, bool had_structure, molecule& made) {
  const bool has_chosen = fix_stereochemistry(graph, !had_structure);
  made.guards = guards_of(graph);
  made.smiles = smiles_of(graph);
  if (has_chosen) {
    made.notes.push_back("its stereochemistry is not fully specified, so one isomer was taken: " + made.smiles);
  }
  made.formula = formula_of(graph);
  made.symmetry = symmetry_of(graph, types);
  find_motions(graph, made);
  for (const RDKit::Atom* atom : graph.atoms())
    made.atom_labels.push_back(atom->getSymbol() + std::to_string(atom->getIdx() + 1));
  made.connection_table = connection_table_of(graph);
}

molecule prepare_with_rdkit(const record& input, const model_settings& model, purpose use, std::uint64_t seed) {
  molecule made;
  chemical_graph graph = parse(input, made.notes);
  if (use != purpose::energy) keep_largest_fragment(graph, made.notes);
  const bool has_structure = graph->getNumConformers() != 0 && graph->getConformer().is3D();
  add_hydrogens(*graph, has_structure, input, made.notes);
  typed_field typed = assign_force_field(*graph, model);
  made.field = std::move(typed.field);
  made.positions = has_structure ? positions_of(*graph) : embed(*graph, made.field, seed);

  if (use == purpose::energy) {
    if (has_structure) return made;
    made.notes.emplace_back(
        "it has no 3-D coordinates, so the energy is that of one minimum, which may not be the lowest");
    return made;
  }
  made.positions = centred(made.positions);
  set_positions(*graph, made.positions);
  describe_for_search(*graph, typed.types, has_structure, made);
  if (use == purpose::report) made.drawing = drawing_of(*graph, made);
  return made;
}

}  // namespace

std::vector<unsigned> neighbours_of(const RDKit::ROMol& graph, unsigned atom) {
  std::vector<unsigned> neighbours;
  for (const RDKit::Atom* each : graph.atomNeighbors(graph.getAtomWithIdx(atom))) neighbours.push_back(each->getIdx());
  return neighbours;
}

std::vector<unsigned> neighbours_of(const RDKit::ROMol& graph, unsigned atom, unsigned except) {
  std::vector<unsigned> neighbours = neighbours_of(graph, atom);
  std::erase(neighbours, except);
  return neighbours;
}

molecule prepare(const record& input, const model_settings& model, purpose use, std::uint64_t seed) try {
  return prepare_with_rdkit(input, model, use, seed);
} catch (const RDKit::AtomSanitizeException& failure) {
  throw std::runtime_error(fmt::format(
      "atom {} has bonds that it cannot have. Check its charge and bond orders (RDKit, counting from 0: {})",
      failure.getAtomIdx() + 1, failure.what()));
} catch (const RDKit::KekulizeException&) {
  throw std::runtime_error("an aromatic ring has no Kekulé form. Say which nitrogen has the hydrogen, as in [nH]");
} catch (const RDKit::FileParseException& failure) {
  throw std::runtime_error(
      fmt::format("its atoms and bonds cannot be read. Export it again (RDKit: {})", failure.what()));
} catch (const std::exception& failure) {
  if (typeid(failure) == typeid(std::runtime_error)) throw;
  throw std::runtime_error(
      fmt::format("RDKit cannot handle it. Check its atoms and bonds (RDKit: {})", failure.what()));
}

}  // namespace md
