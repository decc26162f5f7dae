"""A small TU data set, and ways to write it down."""

import zipfile

PARTS = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n2\n2\n3\n",
    "graph_labels": "10\n-1\n2\n",
    "node_labels": "7\n1\n53\n1\n1\n7\n",
    "node_attributes": "0.5, -1\n1.5, 2\n2.5, 3\n3.5, 4\n4.5, 5\n5.5, 6e2\n",
    "edge_labels": "0\n0\n1\n1\n2\n2\n",
}


def tu_members(prefix="TOY", **changes):
    """File names and bytes of the sample; a part that is changed to None is left out."""
    return {
        f"{prefix}_{part}.txt": text.encode() if isinstance(text, str) else text
        for part, text in (PARTS | changes).items()
        if text is not None
    }


def write_folder(folder, prefix="TOY", **changes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in tu_members(prefix, **changes).items():
        (folder / name).write_bytes(content)
    return folder


def write_zip(path, members=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members or tu_members(f"{path.stem}/{path.stem}")).items():
            archive.writestr(name, content)
    return path
