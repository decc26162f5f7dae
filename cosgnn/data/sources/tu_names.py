"""The names in the TU collection (Morris et al. 2020), as its case-sensitive server spells them."""

_CANCER_SCREENS = "MCF-7 MOLT-4 NCI-H23 OVCAR-8 P388 PC-3 SF-295 SN12C SW-620 UACC257 Yeast"
_TOX21_ASSAYS = "AhR AR AR-LBD ARE aromatase ATAD5 ER ER-LBD HSE MMP p53 PPAR-gamma"
_CONTACT_NETWORKS = "dblp facebook highschool infectious mit tumblr"
_OTHERS = """
    AIDS alchemy_full aspirin benzene BZR BZR_MD COIL-DEL COIL-RAG COLLAB COLORS-3 COX2 COX2_MD
    Cuneiform DBLP_v1 DD deezer_ego_nets DHFR DHFR_MD ENZYMES ER_MD ethanol Fingerprint FIRSTMM_DB
    FRANKENSTEIN github_stargazers IMDB-BINARY IMDB-MULTI KKI Letter-high Letter-low Letter-med
    malonaldehyde MSRC_9 MSRC_21 MSRC_21C MUTAG Mutagenicity naphthalene NCI1 NCI109 OHSU Peking_1
    PROTEINS PROTEINS_full PTC_FM PTC_FR PTC_MM PTC_MR QM9 REDDIT-BINARY REDDIT-MULTI-5K
    REDDIT-MULTI-12K reddit_threads salicylic_acid SYNTHETIC SYNTHETICnew Synthie toluene TRIANGLES
    twitch_egos TWITTER-Real-Graph-Partial uracil ZINC_full ZINC_test ZINC_train ZINC_val
"""

TU_NAMES = (
    *_OTHERS.split(),
    *(screen + hydrogens for screen in _CANCER_SCREENS.split() for hydrogens in ("", "H")),
    *(f"{network}_ct{task}" for network in _CONTACT_NETWORKS.split() for task in (1, 2)),
    *(
        f"Tox21_{assay}_{part}"
        for assay in _TOX21_ASSAYS.split()
        for part in ("training", "testing", "evaluation")
    ),
)

_SPELLINGS = {name.lower(): name for name in TU_NAMES}


def tu_name(name: str) -> str | None:
    """The server's spelling of a name in any letter case; None if the collection lacks it."""
    return _SPELLINGS.get(name.lower())
