"""Build the manual: ``sphinx-build -W docs build/manual``."""

import fastal

project, author = "fastal", "the fastal developers"
copyright = author
release = fastal.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
templates_path = ["_templates"]
exclude_patterns = ["examples", "images"]
myst_enable_extensions = ["deflist"]
myst_heading_anchors = 4

# The docstrings give each type in words.
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"fastal {release}"
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_show_sourcelink = False
