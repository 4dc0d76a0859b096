"""Write the changes in one of their forms."""

import gzip
from pathlib import Path
from typing import Literal

from taxokg.errors import InputError
from taxokg.formats.changes.kgcl import kgcl_commands
from taxokg.formats.changes.robot import robot_template
from taxokg.formats.changes.table import change_table
from taxokg.formats.files import is_gzipped
from taxokg.formats.output import write_file
from taxokg.formats.tables.writing import TABLES, table_bytes
from taxokg.kb.difference import Difference

ChangeForm = Literal["kgcl", "robot", "table"]
CHANGE_ENDINGS: dict[str, tuple[str, ...]] = {"kgcl": (".kgcl", ".txt"), "robot": (".tsv", ".csv"), "table": TABLES}


def write_changes(difference: Difference, path: Path, form: str) -> int:
    """Returns the number of commands or rows."""
    if form == "kgcl":
        commands = kgcl_commands(difference)
        count, content = len(commands), "".join(f"{command}\n" for command in commands).encode()
    else:
        table = robot_template(difference) if form == "robot" else change_table(difference)
        count, content = len(table) - (form == "robot"), table_bytes({"changes": table}, path)
    if not count:
        raise InputError(f"Nothing has been {'added' if form == 'robot' else 'changed'} yet. Review or edit first.")
    write_file(path, gzip.compress(content, mtime=0) if is_gzipped(path) else content)
    return count
