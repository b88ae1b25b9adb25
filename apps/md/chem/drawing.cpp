#include "chem/steps.hpp"

#include <GraphMol/Depictor/RDDepictor.h>
#include <GraphMol/MolDraw2D/MolDraw2DSVG.h>
#include <GraphMol/MolDraw2D/MolDraw2DUtils.h>
#include <GraphMol/MolOps.h>

namespace md {

/// The atoms of the dihedrals are numbered. It is drawn from a copy with no text from the input on it.
std::string drawing_of(const RDKit::ROMol& graph, const molecule& prepared) {
  RDKit::RWMol copy(graph);
  copy.clearConformers();
  RDKit::getSubstanceGroups(copy).clear();
  for (const std::string& name : copy.getPropList(true, false)) copy.clearProp(name);
  for (RDKit::Atom* atom : copy.atoms()) {
    for (const std::string& name : atom->getPropList(true, false)) atom->clearProp(name);
  }
  for (const dihedral& measured : prepared.dihedrals) {
    for (const unsigned atom : measured.atoms) {
      copy.getAtomWithIdx(atom)->setProp(RDKit::common_properties::atomNote, std::to_string(atom + 1));
    }
  }
  RDKit::MolOps::removeHs(copy, false, false, true);
  RDKit::MolDraw2DUtils::prepareMolForDrawing(copy);

  const int width = copy.getNumAtoms() > 25 ? 640 : 420;
  RDKit::MolDraw2DSVG canvas(width, width * 2 / 3);
  canvas.drawOptions().annotationFontScale = 0.7;
  canvas.drawMolecule(copy);
  canvas.finishDrawing();
  const std::string file = canvas.getDrawingText();
  return file.substr(file.find("<svg"));
}

}  // namespace md
