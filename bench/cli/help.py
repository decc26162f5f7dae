"""`--help` in plain text, with each group of options under its title."""

from typing import Any

from typer.core import TyperCommand


class GroupedHelp(TyperCommand):
    """Typer itself groups options only in Rich's boxes, which are slow and clutter a log."""

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        """The usage and the help of each parameter, under its title, in the order of the code."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.params:
            if record := parameter.get_help_record(ctx):
                usage, text = record
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                if parameter.param_type_name == "argument":
                    title, usage = "Arguments", str(parameter.metavar)
                sections.setdefault(title, []).append((usage, text))
        return sections

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, rows in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=26)

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first line, which the list of commands would otherwise cut short."""
        return str(self.help).partition("\n")[0]
