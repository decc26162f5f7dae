"""The tutorial as written, in a new environment outside the checkout. Run `make test-install`.

It installs the last commit with the newest dependencies, and takes some minutes for each source.
The data sets are downloaded, unless $COSGNN_DATA has them.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, blocks

UV = Path(sys.executable).with_name("uv")


def wheel(folder):
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    subprocess.run([UV, "build", "--wheel", "--out-dir", folder, folder / "clone"], check=True)
    return str(*folder.glob("*.whl"))


def git_url(folder):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    return f"git+{ROOT.as_uri()}@{commit}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_tutorial_works_as_written(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    script = ""
    for block in blocks("docs/tutorial.md"):
        if block.file:
            (folder / block.file).write_text(block.text)
        script += block.text * (block.language == "sh")
    assert "pip install .\n" in script
    # uv installs what pip would, several times as fast.
    script = script.replace("pip install .\n", '"$UV" pip install --quiet "$SOURCE"\n')
    variables = os.environ | {"UV": str(UV), "SOURCE": source(tmp_path_factory.mktemp("source"))}
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "COSGNN_TU_URL"):
        variables.pop(name, None)
    command = ["bash", "-exc", script]
    subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, check=True)
    paper = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=folder, text=True)
    assert all(name in paper for name in ("cos-gin", "wl-oa", "trees", "auto", "MUTAG"))
