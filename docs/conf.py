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
    "sphinxarg.ext",
]
templates_path = ["_templates"]
exclude_patterns = ["examples", "images"]
smartquotes = False  # many quotes are Python's
myst_heading_anchors = 4

# The docstrings give each type in words.
autodoc_typehints = "none"
add_module_names = False
autodoc_mock_imports = ["small_text"]
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False
napoleon_use_ivar = True
strip_signature_backslash = True  # or `classes_` loses its underscore
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"fastal {release}"
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_show_sourcelink = False


def _skip(_app, _what, name, *_):
    """Leave out the methods that scikit-learn generates for metadata routing."""
    return name.endswith("_request") or None


def _escape(_app, _what, _name, _object, _options, lines):
    """Keep a shape such as ``(n_features_in_,)`` from being read as a link."""
    for at, line in enumerate(lines):
        if line.startswith(":vartype"):
            lines[at] = line.replace("_,", r"\_,")


def setup(app):
    """Connect the hooks."""
    app.connect("autodoc-skip-member", _skip)
    app.connect("autodoc-process-docstring", _escape, priority=600)
