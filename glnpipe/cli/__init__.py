"""The command line. Each command imports what it needs, so that help and errors come at once."""

import argparse
import atexit
import errno
import gc
import os
import signal
import sys
from pathlib import Path

from glnpipe.support.errors import UserError

_EXAMPLES = """examples:
  glnpipe sweep quickstart
  glnpipe run experiment=thesis scenario=cir1 learner.lr=0.01
  glnpipe run -m learner=gln,slda scenario=ci,cir1,cir2
  glnpipe compare gln slda replay scenario=ci,cir2
  glnpipe run --help        every config group and key"""

_COMMANDS = {
    "run": ("[-m] [FILE] [OVERRIDE ...]", "one run or, with -m, a grid; FILE is a result.json or best.yaml to repeat"),
    "sweep": ("NAME|FILE [OVERRIDE ...]", "an Optuna search; the same command again resumes it"),
    "compare": ("LEARNER ... [OVERRIDE ...]", "tune each learner, score the winners, and write a paper's table"),
    "reproduce": ("[TABLE ...] [OVERRIDE ...]", "the thesis's tables and figures, or the tables named"),
    "report": ("DIR ...", "print the progress under each DIR, and rebuild the tables and report.html"),
    "predict": ("RUN_DIR PATH [--allow-own-code]", "label new images or rows with a run's kept model, as CSV"),
    "encode": ("[OVERRIDE ...] output=FILE.npz", "write the features, in the form that dataset=arrays reads"),
    "sync": ("DIR [wandb.entity=NAME] [wandb.project=NAME]", "log to W&B whatever under DIR is not there yet"),
    "dashboard": ("[wandb.entity=NAME] [wandb.project=NAME]", "create the W&B workspaces"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "glnpipe",
        description="Continual-learning experiments with Gated Linear Networks.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (usage, summary) in _COMMANDS.items():
        command = commands.add_parser(
            name, usage=f"glnpipe {name} {usage}", help=summary, description=summary, add_help=name != "run"
        )
        if name == "report":
            command.add_argument("directories", metavar="DIR", nargs="+", type=_path)
        elif name == "predict":
            command.add_argument("run", metavar="RUN_DIR", type=_path, help="of a run with keep_model=true")
            command.add_argument("path", metavar="PATH", type=_path, help="an image, a folder, a table or an .npz")
            command.add_argument("--allow-own-code", action="store_true", help="import the code that the model names")
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser()


def dispatch(argv: list[str]) -> None:
    """Carry out a command line."""
    if argv[:1] in (["-sc"], ["--shell-completion"]):  # as the shell's script calls it
        argv = ["run", *argv]
    parser = _parser()
    known, rest = parser.parse_known_args(argv or ["--help"])
    if known.command in ("report", "predict") and rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if known.command == "report":
        from glnpipe.report import build_report, terminal

        terminal.print_report(build_report(*known.directories))
    elif known.command == "predict":
        from glnpipe.cli.predict import predict

        predict(known.run, known.path, known.allow_own_code)
    else:
        from glnpipe.cli import completion, handlers
        from glnpipe.cli.arguments import Arguments

        arguments = Arguments.parse(rest)
        flags = arguments.flags
        if flags.shell_completion:
            completion.shell_completion(arguments.overrides, _COMMANDS, arguments.composer())
        elif known.command != "run" and (flags.cfg or flags.info or flags.hydra_help):
            raise UserError("--cfg, --info and --hydra-help describe a single run. Use them with `glnpipe run`.")
        else:
            getattr(handlers, known.command)(arguments)


def _skip_last_collection() -> None:
    """Searching the libraries' objects on the way out is slow. But Triton, which timm loads, reports any as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    from glnpipe.support.machine import cores

    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(_skip_last_collection)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")  # or its idle threads spin for 0.1 s, in the way of ours
    os.environ.setdefault("OMP_NUM_THREADS", str(cores()))  # the libraries do not see a container's quota
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        dispatch(sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("\nInterrupted. Finished runs are kept, and the same command carries on.", file=sys.stderr)
        sys.exit(130)
    except MemoryError as error:
        sys.exit(f"Error: out of memory ({error}). Use a smaller model or fewer workers; finished runs are kept.")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "The disk is full. Free some space" if full else "Check the path and its permissions"
        sys.exit(f"Error: {error}. {remedy}, then run the command again; finished runs are kept.")
