"""Collects what a repository tells its reviewers.

It comes from the base branch as it is now, so a change can neither rewrite it nor branch off before it.
"""

from collections.abc import Collection
from pathlib import PurePosixPath

from pullgate.analysis.config import Config
from pullgate.change.globs import matcher
from pullgate.llm.listings import quoted_text, whole_rows
from pullgate.llm.masking import shown_path
from pullgate.llm.workspace import Workspace

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md")
_CONTRIBUTING = ("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md")


def instructions_for(workspace: Workspace, config: Config, changed: Collection[str]) -> str:
    """Return those of `review.instructions` that cover any of these files."""
    blocks = []
    for instruction in config.review.instructions:
        if not instruction.paths:
            blocks.append(f"For every file:\n{quoted_text(instruction.text)}")
        elif any(map(matcher(instruction.paths), changed)):
            blocks.append(f"For {', '.join(instruction.paths)}:\n{quoted_text(instruction.text)}")
    return workspace.mask("\n\n".join(blocks))


def guidelines_for(workspace: Workspace, changed: Collection[str], room: int) -> str:
    """Return the guideline files that govern these files, the nearest first, within `room` characters."""
    folders = {folder for path in changed for folder in PurePosixPath(path).parents}
    nearest_first = sorted(folders, key=lambda folder: (-len(folder.parts), folder))
    candidates = [str(folder / name) for folder in nearest_first for name in _IN_ANY_FOLDER]
    # CLAUDE.md is often a copy of AGENTS.md.
    path_of_text: dict[str, str] = {}
    for path, lines in workspace.read([*candidates, *_CONTRIBUTING], "base_tip").items():
        path_of_text.setdefault("\n".join(line for line in lines.values() if line.strip()), path)
    blocks = []
    for position, (text, path) in enumerate(path_of_text.items()):
        share = room // (len(path_of_text) - position)
        blocks.append(whole_rows(f"File: {shown_path(path)}\n{quoted_text(text)}", share))
        room -= len(blocks[-1])
    return "\n\n".join(blocks)
