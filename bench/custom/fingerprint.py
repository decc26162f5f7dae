"""Which of a user's code a class depends on, and a hash of just that.

Comments, docstrings, formatting, the `__main__` block and other models in the file do not count.
"""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

PACKAGES = ("bench", "cosgnn", "search_spaces", "reports")

LIBRARIES = (*PACKAGES, "torch", "torch_geometric")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOK_UP_BY_TEXT = {"globals", "eval", "exec", "sys"}


def installed_folders() -> set[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return {Path(folder).resolve() for folder in folders}


def used_code(module: str, file: Path, names: Iterable[str]) -> dict[Path, list[ast.stmt]]:
    """The statements of `file` that these names need, and of the local modules that they import."""
    root = file.parents[module.count(".") + (file.name == "__init__.py")]
    # Of installed code, only the method's own package is followed.
    only = module.partition(".")[0] if root in installed_folders() else None
    wanted: dict[Path, set[str]] = {file: set(names)}
    used: dict[Path, list[ast.stmt]] = {}
    pending = [file]
    while pending:
        path = pending.pop(0)
        used[path] = _needed(ast.parse(path.read_bytes(), path).body, wanted[path])
        for parts, name in _imports(used[path], path.relative_to(root).parts[:-1]):
            if not parts or parts[0] in LIBRARIES or only not in (None, parts[0]):
                continue
            place = root.joinpath(*parts)
            for source in (place / "__init__.py", place.with_suffix(".py")):
                if source.is_file() and name not in wanted.setdefault(source, set()):
                    wanted[source].add(name)
                    pending.append(source)
    return used


def hash_code(statements: Iterable[ast.stmt]) -> str:
    return hashlib.sha256(repr(_plain(list(statements))).encode()).hexdigest()[:16]


def module_file(module: str) -> Path:
    return Path(sys.modules[module].__file__ or "").resolve()


def _needed(body: list[ast.stmt], names: set[str]) -> list[ast.stmt]:
    """The statements that may have side effects, and those that bind a name in use; "*" is all."""
    waiting = [part for statement in body if not _is_inert(statement) for part in _split(statement)]
    statements, names = list(waiting), set(names)
    while True:
        everything = "*" in names or names & _LOOK_UP_BY_TEXT
        reached = [s for s in waiting if everything or not (bound := _binds(s)) or bound & names]
        if not reached:
            return [statement for statement in statements if statement not in waiting]
        waiting = [statement for statement in waiting if statement not in reached]
        for node in (node for statement in reached for node in ast.walk(statement)):
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.Attribute) and node.attr == "__subclasses__":
                names.add("*")


def _split(statement: ast.stmt) -> list[ast.stmt]:
    """An import for each name, so that adding one for another model changes nothing."""
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    return [statement]


def _binds(statement: ast.stmt) -> set[str]:
    """The names of a statement that does nothing but bind them."""
    if isinstance(statement, _DEFINITIONS) and not statement.decorator_list:
        return {statement.name}
    if isinstance(statement, ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names} - {"*"}
    if isinstance(statement, ast.Import):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        names = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        return set(names) if len(names) == len(statement.targets) else set()
    return set()


def _is_inert(node: Any) -> bool:
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imports(
    statements: list[ast.stmt], package: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each module that may be imported, as its path's parts, with a name that is taken from it."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from ((tuple(alias.name.split(".")), "*") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = package[: len(package) - node.level + 1] if node.level else ()
            parts += tuple(node.module.split(".")) if node.module else ()
            for alias in node.names:
                yield parts, alias.name
                yield (*parts, alias.name), "*"


def _plain(node: Any) -> Any:
    """A syntax tree without its empty fields, which differ between Python releases."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_inert(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
    return type(node).__name__, [field for field in fields if field[1] not in (None, [])]
