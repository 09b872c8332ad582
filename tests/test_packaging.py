"""What is shipped: the wheel, the lock files and the manual's links."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = Path(__file__).parents[1]
SOURCES = ("pullgate", "service", "worker", "cli", "sandbox")


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True
    )
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    wanted = {
        str(path.relative_to(PROJECT if source == "pullgate" else PROJECT / source))
        for source in SOURCES
        for path in (PROJECT / source).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert wanted - set(wheel.namelist()) == set()
    assert wheel.read("pullgate_service/app-manifest.yml") == (PROJECT / "app-manifest.yml").read_bytes()


def test_the_lock_files_satisfy_pyproject_and_name_no_host():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    runtime = project["project"]["dependencies"]
    for name, needs in (
        ("requirements.lock", runtime),
        ("requirements-dev.lock", runtime + project["dependency-groups"]["dev"]),
    ):
        text = (PROJECT / name).read_text()
        pinned = re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE)
        assert "://" not in text
        assert [
            str(need)
            for need in map(Requirement, needs)
            if not any(name == need.name and version in need.specifier for name, version in pinned)
        ] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), *PROJECT.glob(".harness/*.md")):
        for path, anchor in re.findall(r"\]\((?!\w+:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
