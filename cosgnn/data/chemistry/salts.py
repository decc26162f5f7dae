"""The parent of a salt, a hydrate or a solvate."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

# Counter-ions and solvents that may be larger than the compound that they come with.
_COUNTER_IONS = {
    "nitrate": "O[N+](=O)[O-]",
    "sulfate": "OS(=O)(=O)O",
    "methyl sulfate": "COS(=O)(=O)O",
    "lauryl sulfate": "CCCCCCCCCCCCOS(=O)(=O)O",
    "phosphate": "OP(=O)(O)O",
    "carbonate": "OC(=O)O",
    "perchlorate": "O[Cl+3]([O-])([O-])[O-]",
    "tetrafluoroborate": "F[B-](F)(F)F",
    "hexafluorophosphate": "F[P-](F)(F)(F)(F)F",
    "tetraphenylborate": "c1ccccc1[B-](c1ccccc1)(c1ccccc1)c1ccccc1",
    "bistriflimide": "FC(F)(F)S(=O)(=O)NS(=O)(=O)C(F)(F)F",
    "mesylate": "CS(=O)(=O)O",
    "esylate": "CCS(=O)(=O)O",
    "edisylate": "OS(=O)(=O)CCS(=O)(=O)O",
    "isethionate": "OCCS(=O)(=O)O",
    "triflate": "OS(=O)(=O)C(F)(F)F",
    "besylate": "OS(=O)(=O)c1ccccc1",
    "tosylate": "Cc1ccc(cc1)S(=O)(=O)O",
    "closylate": "Clc1ccc(cc1)S(=O)(=O)O",
    "camsylate": "CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2",
    "1-napsylate": "OS(=O)(=O)c1cccc2ccccc12",
    "2-napsylate": "OS(=O)(=O)c1ccc2ccccc2c1",
    "napadisylate": "OS(=O)(=O)c1cccc2c(cccc12)S(=O)(=O)O",
    "cyclamate": "OS(=O)(=O)NC1CCCCC1",
    "saccharinate": "O=C1NS(=O)(=O)c2ccccc12",
    "formate": "OC=O",
    "acetate": "CC(=O)O",
    "trifluoroacetate": "OC(=O)C(F)(F)F",
    "propionate": "CCC(=O)O",
    "glycolate": "OCC(=O)O",
    "lactate": "CC(O)C(=O)O",
    "oxalate": "OC(=O)C(=O)O",
    "malonate": "OC(=O)CC(=O)O",
    "succinate": "OC(=O)CCC(=O)O",
    "adipate": "OC(=O)CCCCC(=O)O",
    "fumarate and maleate": "OC(=O)C=CC(=O)O",
    "malate": "OC(=O)CC(O)C(=O)O",
    "tartrate": "OC(=O)C(O)C(O)C(=O)O",
    "citrate": "OC(=O)CC(O)(CC(=O)O)C(=O)O",
    "aspartate": "NC(CC(=O)O)C(=O)O",
    "glutamate": "NC(CCC(=O)O)C(=O)O",
    "gluconate": "OCC(O)C(O)C(O)C(O)C(=O)O",
    "mucate": "OC(=O)C(O)C(O)C(O)C(O)C(=O)O",
    "lactobionate": "OCC(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)C(O)C(=O)O",
    "ascorbate": "OCC(O)C1OC(=O)C(O)=C1O",
    "palmitate": "CCCCCCCCCCCCCCCC(=O)O",
    "stearate": "CCCCCCCCCCCCCCCCCC(=O)O",
    "oleate": "CCCCCCCCC=CCCCCCCCC(=O)O",
    "benzoate": "OC(=O)c1ccccc1",
    "salicylate": "OC(=O)c1ccccc1O",
    "mandelate": "OC(C(=O)O)c1ccccc1",
    "hippurate": "OC(=O)CNC(=O)c1ccccc1",
    "nicotinate": "OC(=O)c1cccnc1",
    "orotate": "OC(=O)c1cc(=O)[nH]c(=O)[nH]1",
    "xinafoate": "OC(=O)c1ccc2ccccc2c1O",
    "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(=O)O)c1O",
    "picrate": "Oc1c(cc(cc1[N+](=O)[O-])[N+](=O)[O-])[N+](=O)[O-]",
    "theoclate": "Cn1c(=O)c2[nH]c(Cl)nc2n(C)c1=O",
    "diethylamine": "CCNCC",
    "triethylamine": "CCN(CC)CC",
    "tetrabutylammonium": "CCCC[N+](CCCC)(CCCC)CCCC",
    "cyclohexylamine": "NC1CCCCC1",
    "dicyclohexylamine": "C1CCC(CC1)NC1CCCCC1",
    "ethanolamine": "NCCO",
    "diethanolamine": "OCCNCCO",
    "triethanolamine": "OCCN(CCO)CCO",
    "ethylenediamine": "NCCN",
    "choline": "C[N+](C)(C)CCO",
    "tromethamine": "NC(CO)(CO)CO",
    "meglumine": "CNCC(O)C(O)C(O)C(O)CO",
    "benzathine": "c1ccccc1CNCCNCc1ccccc1",
    "piperazine": "C1CNCCN1",
    "pyridine": "c1ccncc1",
    "lysine": "NCCCCC(N)C(=O)O",
    "arginine": "NC(=N)NCCCC(N)C(=O)O",
    "ethanol": "CCO",
    "isopropanol": "CC(C)O",
    "acetone": "CC(C)=O",
    "ethyl acetate": "CCOC(C)=O",
    "dimethyl sulfoxide": "CS(C)=O",
    "dimethylformamide": "CN(C)C=O",
    "benzene": "c1ccccc1",
    "toluene": "Cc1ccccc1",
}
_CARBON = Chem.MolFromSmarts("[#6]")


def parents(smiles: Sequence[str]) -> list[str]:
    """Find each record's largest part that is not a usual counter-ion or solvent, made neutral."""
    disconnector = rdMolStandardize.MetalDisconnector()
    found = []
    with rdBase.BlockLogs():
        for text in smiles:
            try:
                parts = Chem.GetMolFrags(disconnector.Disconnect(Chem.MolFromSmiles(text)), True)
                found.append(max(map(_preference, parts))[-1])
            except (ValueError, TypeError):  # RDKit cannot take it apart, so it is its own parent.
                found.append(text)
    return found


def _preference(part: Any) -> tuple[bool, bool, int, str]:
    text = _neutral(part)
    return (
        part.HasSubstructMatch(_CARBON),
        text not in _counter_ions(),
        part.GetNumHeavyAtoms(),
        text,
    )


def _neutral(part: Any) -> str:
    return Chem.MolToSmiles(_uncharger().uncharge(part), isomericSmiles=False)


@cache
def _uncharger() -> Any:
    return rdMolStandardize.Uncharger()


@cache
def _counter_ions() -> set[str]:
    return {_neutral(Chem.MolFromSmiles(text)) for text in _COUNTER_IONS.values()}
