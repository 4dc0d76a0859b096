"""The command line. It parses arguments and prints; everything else is in the library."""

import logging
import os
import re
import sys
import time

_WRONG_PATH = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)
STARTED = time.monotonic()  # a time limit counts from here, before the slow imports


def main() -> None:
    from taxokg.cli.commands import app
    from taxokg.errors import InputError, NotFiniteError

    logger = logging.getLogger("taxokg")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # one voice under torchrun
    try:
        app(prog_name="taxokg")
    except (InputError, NotFiniteError, OSError) as error:
        logger.error("Error: %s", error)
        sys.exit(2 if isinstance(error, (InputError, *_WRONG_PATH)) else 1)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search("allocate memory|out of memory", str(error)):
            raise  # PyTorch has no class of its own for running out on a CPU
        logger.error("Error: out of memory. Lower dim, batch or negatives with --set.")
        sys.exit(1)


class _Messages(logging.Handler):
    """Writes to whatever stderr is at the moment, since a progress bar takes it over while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(repr(letter)[1:-1] if letter < " " or "\x7f" <= letter < "\xa0" else letter for letter in text)
