"""The reference says what the code does."""

import re

import pytest
from typer import Context

import bench
import cosgnn
import reports
from bench.cli import main
from docs.site.generate import COMMANDS, KEYS_WITHOUT_FLAGS, pages
from search_spaces.study import Study
from tests.docs.pages import PAGES, ROOT, blocks

FLAGS = {flag.name: flag for flag in COMMANDS["sweep"].params}


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "Run `make docs`, and commit what it writes."


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"(?m)^\.\. auto\w+:: ([\w.]+)", (ROOT / "docs/python.md").read_text())
    for package in (bench, cosgnn, reports):
        assert {f"{package.__name__}.{name}" for name in package.__all__} <= set(listed)


def test_every_study_key_is_described_once():
    assert Study.model_fields.keys() - FLAGS.keys() == KEYS_WITHOUT_FLAGS.keys() - {"small"}


def test_the_help_states_the_real_defaults():
    stated = {
        key: found[1]
        for key, flag in FLAGS.items()
        if (found := re.search(r"Default: (\d+|[a-z]+)\.$", flag.help))
    }
    assert len(stated) > 10
    for key, text in stated.items():
        default = Study.model_fields[key].default
        assert text == ("on" if default is True else str(default)), key


def test_the_help_of_sweep_starts_with_the_common_flags(capsys):
    with pytest.raises(SystemExit):
        main(["sweep", "--help"])
    _, _, common, *others = re.split(r"(?m)^[A-Z][\w ]+:$", capsys.readouterr().out)
    assert all(f"{flag} " in common for flag in ("--out", "--methods", "--datasets", "--trials"))
    sizes = [len(re.findall(r"(?m)^  --", group)) for group in (common, *others)]
    assert sum(sizes) == len(FLAGS) - 1 and max(sizes) <= 12


def test_every_command_in_the_manual_parses():
    lines = [words for page in PAGES for block in blocks(page) for words in block.commands]
    commands = [words[1:] for words in lines if words[0] == "cosgnn"]
    assert len(commands) > 30
    for name, *arguments in commands:
        COMMANDS[name].parse_args(Context(COMMANDS[name]), arguments)
