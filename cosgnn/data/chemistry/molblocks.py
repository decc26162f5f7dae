"""From the structures of an SDF to SMILES. Worker processes import this module."""

from collections.abc import Sequence

from rdkit import Chem, rdBase

from cosgnn.data.chemistry.features import MAX_SMILES_LENGTH


def to_smiles(blocks: Sequence[str]) -> list[tuple[str, str]]:
    """For each mol block, its SMILES or else why it has none."""
    with rdBase.BlockLogs():
        return [_convert(block) for block in blocks]


def _convert(block: str) -> tuple[str, str]:
    try:
        if (molecule := Chem.MolFromMolBlock(block)) is not None:
            if not molecule.GetNumAtoms():
                return "", "the structure has no atoms"
            # RDKit writes a SMILES by recursion, and a very long chain overflows the stack.
            if molecule.GetNumAtoms() > MAX_SMILES_LENGTH:
                return "", f"the structure has more than {MAX_SMILES_LENGTH:,} atoms"
            return Chem.MolToSmiles(molecule), ""
        if (molecule := Chem.MolFromMolBlock(block, sanitize=False)) is not None:
            for problem in Chem.DetectChemistryProblems(molecule)[:1]:
                cause = " ".join(problem.Message().split())
                return "", f"the structure is rejected by RDKit: {cause}"
    except (RuntimeError, ValueError) as error:
        return "", f"the structure is rejected by RDKit: {' '.join(str(error).split())[:100]}"
    return "", "the lines of atoms and bonds are damaged"
