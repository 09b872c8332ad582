"""The scanners that the analyzer is measured beside, each called so that it stays offline."""

import shutil
from pathlib import Path

TOOLS = Path(__file__).parent.parent / ".tools"


def installed(name: str) -> str | None:
    found = shutil.which(name, path=TOOLS / name / "bin") or shutil.which(name)
    if found is None:
        print(f"{name} is neither on PATH nor in .tools/{name}/bin, so it is left out.")
    return found


def secret_scanners(folder: Path) -> dict[str, list[str]]:
    """The command of each one that is installed. Both print JSON."""
    arguments = {
        "gitleaks": "dir --no-banner --report-format json --report-path -",
        "kingfisher": "scan --no-validate --no-update-check --git-history none --format json",
    }
    programs = {name: installed(name) for name in arguments}
    return {name: [path, *arguments[name].split(), str(folder)] for name, path in programs.items() if path}
