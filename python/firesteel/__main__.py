"""`python -m firesteel`: runs a script or a module, with `pyspark` aliased."""

import os
import runpy
import sys

from firesteel import install_as_pyspark

USAGE = """\
usage: python -m firesteel SCRIPT [ARGUMENTS]
       python -m firesteel -m MODULE [ARGUMENTS]

Runs a program in which `import pyspark` gives firesteel."""


def main() -> None:
    """Becomes the program that the command line names."""
    install_as_pyspark()
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                sys.exit(f"firesteel: cannot find {script}")
            del sys.argv[0]
            if not getattr(sys.flags, "safe_path", False):
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            runpy.run_path(os.path.abspath(script), run_name="__main__")
        case ["-h" | "--help"]:
            print(USAGE)
        case _:
            sys.exit(USAGE)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        # The traceback starts in the user's program, as it would under plain `python`.
        frames = error.__traceback__
        launchers = (id(globals()), id(vars(runpy)))
        while frames and id(frames.tb_frame.f_globals) in launchers:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
