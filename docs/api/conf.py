"""The settings of `make reference`."""

project = "likecore"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "py:obj"
autodoc_default_options = {"members": True, "inherited-members": "str, BaseException"}
autodoc_typehints = "none"  # the docstrings give the types, in words
