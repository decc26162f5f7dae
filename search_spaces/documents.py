"""Reads the YAML files of studies and spaces, and remembers the line of each key for errors."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from cosgnn.errors import InputError, suggest
from cosgnn.text import natural_order

MAX_BYTES = 1_000_000
MAX_DEPTH = 50


class Section(dict[str, Any]):
    """A mapping that knows where each of its keys was written."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, str] = {}
        self.spellings: dict[str, str] = {}

    def add(self, key: object, value: Any, place: str) -> None:
        name = str(key).strip().lower().replace("-", "_").replace(" ", "_")
        if name in self:
            raise InputError(f"{place}: {key} is given twice. Keep one of them.")
        self[name], self.places[name] = value, place
        self.spellings[name] = str(key).strip()


def as_section(value: object, place: str) -> Section:
    """A mapping from a file or from Python, with its keys in lower case with underscores."""
    if isinstance(value, Section):
        return value
    if not isinstance(value, Mapping):
        raise InputError(f"{place}: expected lines of the form `key: value`, with the space.")
    section = Section()
    for key, item in value.items():
        section.add(key, item, place)
    return section


class _Loader(yaml.SafeLoader):
    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self._depth > MAX_DEPTH:
            raise InputError(
                f"{self.name}, line {self.peek_event().start_mark.line + 1}: lists and sections "
                f"are nested more than {MAX_DEPTH} deep. Check the brackets and the indentation."
            )
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_section(self, node: yaml.MappingNode) -> Section:
        section, bases = Section(), []
        for key, value in node.value:
            place = f"{self.name}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: a key must be a plain name.")
            item = self.construct_object(value, deep=True)
            if key.tag == "tag:yaml.org,2002:merge":
                bases += [
                    as_section(x, place) for x in (item if isinstance(item, list) else [item])
                ]
            else:
                section.add(key.value, item, place)
        for base in bases:
            for name in [name for name in base if name not in section]:
                section.add(base.spellings[name], base[name], base.places[name])
        return section

    def construct_whole(self, node: yaml.ScalarNode) -> int:
        """Read 016 as sixteen, although YAML 1.1 would take it for octal."""
        return int(node.value) if node.value.isdigit() else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_section)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
# Read 1e-3 as a number, although YAML 1.1 would take it for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


def read_document(path: Path) -> Section:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes, so it is no study or space.")
        with path.open("rb") as file:
            document = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}. "
            "Check the brackets and colons, and indent with spaces, not tabs."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None
    return as_section({} if document is None else document, str(path))


def shipped(folder: str) -> dict[str, Path]:
    """The package's own "spaces" or "studies", by name."""
    paths = (Path(__file__).parent / folder).glob("*.yaml")
    return {path.stem: path for path in sorted(paths, key=lambda path: natural_order(path.stem))}


def read_value(text: str) -> Any:
    """What a word on the command line would mean in a file."""
    try:
        return yaml.load(text, _Loader) if re.fullmatch(r"[-+.\w]+", text) else text
    except (yaml.YAMLError, ValueError):
        return text


def unquote(value: Any) -> Any:
    """The number or truth value that a text spells, as "0.25" does. All else stays as it is."""
    found = read_value(value.strip().strip("\"'")) if isinstance(value, str) else value
    return found if isinstance(found, int | float) and math.isfinite(found) else value


def find_document(name: str | Path, folder: str, kind: str, base: Path = Path()) -> Path:
    """The shipped document of that name, or else the file at that path."""
    known = shipped(folder)
    if str(name).lower() in known:
        return known[str(name).lower()]
    path = base / Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"{str(name)!r} is neither a file nor a shipped {kind}. {suggest(name, known)}"
        )
    return path
