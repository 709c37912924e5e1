"""Translates one folder of the core from Cython to C, for meson.build.

A fresh Cython process takes four times as long over a module as a running one, so one process serves the folder.
"""

import argparse
import gc
import sys
from pathlib import Path

from Cython.Build.Dependencies import create_dependency_tree
from Cython.Compiler.Main import CompilationOptions, Context, compile_single
from Cython.Utils import write_depfile

DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "wraparound": False,
    "auto_pickle": False,
    "binding": False,
    "infer_types": True,
}


def is_stale(output: Path, needs: set[str]) -> bool:
    return not output.exists() or any(Path(each).stat().st_mtime > output.stat().st_mtime for each in needs)


def translate(sources: list[str], outputs: list[str], boundscheck: bool) -> None:
    """Those that are stale. The first output's depfile lists what any of them needs."""
    options = CompilationOptions(
        include_path=[str(Path(__file__).parent)], compiler_directives=DIRECTIVES | {"boundscheck": boundscheck}
    )
    tree = create_dependency_tree(Context.from_options(options))
    all_needs: set[str] = set()
    for source, output in zip(sources, outputs, strict=True):
        needs = {__file__, *tree.all_dependencies(source)}
        all_needs |= needs
        options.output_file = output
        if is_stale(Path(output), needs) and compile_single(source, options, None).num_errors:
            Path(output).unlink(missing_ok=True)
            sys.exit(1)
    write_depfile(outputs[0], sources[0], all_needs)


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # collections would otherwise take a fifth of the time
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", nargs="+")
    parser.add_argument("--outputs", nargs="+")
    parser.add_argument("--boundscheck", action="store_true")
    translate(**vars(parser.parse_args()))
