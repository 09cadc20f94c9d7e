"""Build the Markdown pages and the API reference into a searchable site, in `site/`.

    sphinx-build --fail-on-warning --conf-dir docs . site

A link to a missing file, page or heading is a warning. External links are not requested.
"""

import shutil
from pathlib import Path

from sphinx.application import Sphinx

import tgmcf

# autodoc does not see lazy attributes.
vars(tgmcf).update({name: getattr(tgmcf, name) for name in tgmcf.__all__})

project = "tgmcf"
release = tgmcf.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/*.rst"]
myst_heading_anchors = 4  # The anchors that GitHub generates.
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "signature"
napoleon_use_ivar = True
suppress_warnings = ["misc.highlighting_failure"]

html_theme = "furo"
html_title = f"tgmcf {release}"
html_copy_source = False
html_show_copyright = False

# Only the sidebar's order. A page that is not listed follows these.
PAGE_ORDER = "install track annotate api reference settings extending otb vot datasets teaching"


def append_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """Add the table of contents here, because the directive would show as code on GitHub."""
    if name == root_doc:
        first_pages = [f"docs/{page}" for page in PAGE_ORDER.split()]
        other_pages = sorted(app.env.found_docs - {root_doc, *first_pages})
        other_pages.sort(key=lambda page: not page.startswith("docs/"))
        pages = [page for page in first_pages if page in app.env.found_docs] + other_pages
        source[0] += "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"


def write_index(app: Sphinx, error: Exception | None) -> None:
    """Make the README the start page."""
    if error is None and app.builder.name == "html":
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def skip_tuple_field(app: Sphinx, kind: str, name: str, member: object, *_: object) -> bool | None:
    """Omit the generated docstrings of named tuples' fields."""
    return str(member.__doc__).startswith("Alias for field number") or None


def setup(app: Sphinx) -> None:
    """Register the hooks."""
    app.connect("autodoc-skip-member", skip_tuple_field)
    app.connect("source-read", append_navigation)
    app.connect("build-finished", write_index)
