"""Sphinx's settings. The site is the checkout's own Markdown, with the README as its front page."""

import re
from pathlib import Path

project = html_title = "cosgnn"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
smartquotes = False  # They would turn the two hyphens of a flag into a dash.
default_role = "code"  # Docstrings put code in single backticks, as Markdown does.
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"

html_theme = "furo"
html_copy_source = html_show_copyright = False


def add_sidebar(app, page, source):
    """Each row of the README's table of pages becomes a part of the sidebar."""
    if page == root_doc:
        table = source[0].partition("\n## Documentation\n")[2]
        for title, links in re.findall(r"(?m)^\| (.+?) \| (\[.+) \|$", table):
            pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n{pages}\n```\n"


def add_index(app, error):
    if not error:
        Path(app.outdir, f"{root_doc}.html").copy(Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("build-finished", add_index)
