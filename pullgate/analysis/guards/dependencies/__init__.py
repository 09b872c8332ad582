"""Declares `dependency-mismatch`: code, manifests and lock files that don't agree."""

from pullgate.analysis.guards.inspection import GROUP
from pullgate.analysis.rule import Rule, Sample

_BEFORE = '{"dependencies": {"express": "^5.1.0"}}\n'

RULE = Rule(
    id="dependency-mismatch",
    group=GROUP,
    severity="warning",
    message="The code, its manifest and its lock file don't agree.",
    why="It works only where the package happens to be installed, or installs something that nobody chose.",
    remedy="Add the package under its right name with the package manager, and commit the lock file too.",
    details=(
        "For Python, npm, Go, Cargo and Bundler, the rule reports an import that nothing provides, a "
        "manifest that changes without its lock file, a lock file that is deleted or doubled, a lock entry "
        "from a new host, a name that is one slip from a known package, and the versions `latest` and `*`. "
        "It asks no registry. Without a lock file, it knows only what widely used Python packages install "
        "along with them.",
    ),
    matches=(
        Sample("package.json", '{"dependencies": {"express": "latest"}}\n', _BEFORE),
        Sample("requirements.txt", "flask==3.1.0\nreqeusts==2.32.3\n", "flask==3.1.0\n"),
    ),
    passes=(Sample("package.json", '{"dependencies": {"express": "^5.1.0", "zod": "^4.0.0"}}\n', _BEFORE),),
)
