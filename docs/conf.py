"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

import logging
import os

from skdigits import __version__

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Its warnings about retracing would otherwise be printed in the gallery.
logging.getLogger("tensorflow").addFilter(lambda record: record.levelname != "WARNING")

project = "skdigits"
release = __version__
copyright = "The skdigits developers"

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
html_theme = "furo"
html_title = "skdigits"
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
templates_path = ["_templates"]
numpydoc_show_class_members = False


def skip_borrowed(app, what, name, member, skip, options):
    """Leave out scikit-learn's own methods, whose text links into its manual."""
    borrowed = (getattr(member, "__module__", None) or "").startswith("sklearn")
    return True if borrowed or name.endswith(("_request", "_")) else None


def setup(app):
    app.connect("autodoc-skip-member", skip_borrowed)


sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"(benchmarks|pretrained)[/\\]",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}
