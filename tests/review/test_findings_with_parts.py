"""A comment that stands for several places or losses lasts while they are mended, and accepts no others."""

import json
import re

import pytest

from tests.support.pulls import reviewed
from tests.support.verdicts import say

TRAILER = "Get the checks to pass\n\nCo-authored-by: Claude <noreply@anthropic.com>"


def defaults(names):
    body = "def {}(items=[]):\n    items.append(1)\n    return items\n\n\n"
    return {"cart.py": "".join(map(body.format, names))}


def snippets(names):
    code = "".join(f"one = {word}_{{0}}()\n" for word in ("first", "second", "third", "fourth"))
    return {f"lessons/{name}.py": code.format(name) if name in names else "one = 1\n" for name in "abc"}


def unchecked(names):
    return {
        f"src/{name}.ts": "// @ts-nocheck\n" * (name in names) + f"export const {name} = 1;\n"
        for name in "abc"
    }


def skipped(names):
    tests = (
        "@pytest.mark.skip\n" * (name in names) + f"def test_{name}():\n    assert len('{name}') == 1\n"
        for name in "abc"
    )
    return {"tests/test_cart.py": "import pytest\n" + "".join(tests)}


def loosened(names):
    options = {"a": "strict", "b": "noImplicitReturns", "c": "noUnusedLocals"}
    settings = {option: name not in names for name, option in options.items()}
    return {"tsconfig.json": json.dumps({"compilerOptions": settings}, indent=2)}


def removed(names):
    kept = "".join(f"def get_{name}():\n    return 1\n" for name in "abcd" if name not in names)
    return {"prices.py": kept} | {f"use_{name}.py": f"from prices import get_{name}\n" for name in "abc"}


def dropped(names):
    return {"migrations/2.sql": "".join(f"ALTER TABLE users DROP COLUMN {name};\n" for name in names)}


def banners(pull):
    """Return the first bold word of each inline comment."""
    return [re.search(r"\*\*(\w+)", each.body)[1] for each in pull.review_comments]


def push(stack, pull, files):
    pull.push(files, TRAILER)
    stack.settle()
    return banners(pull)


def dismiss_latest(stack, pull):
    identity = re.search(r"id `(\w+)`", pull.review_comments[-1].body)[1]
    say(stack, pull, f"/pullgate dismiss {identity} This is meant")


@pytest.mark.parametrize("files", [unchecked, skipped, loosened, removed])
def test_a_dismissal_covers_what_is_left_of_a_finding_and_nothing_more(stack, make_repo, files):
    pull = make_repo(files("")).open_pull("feature", {"notes.txt": "one\n"})
    assert push(stack, pull, files("abc")) == ["Error"]
    assert push(stack, pull, files("bc")) == ["Error"]
    dismiss_latest(stack, pull)
    assert push(stack, pull, files("c")) == ["Dismissed"]
    assert pull.status().state == "success"

    # The first part had been mended when the person accepted the rest.
    assert push(stack, pull, files("abc")) == ["Superseded", "Error"]
    assert pull.status().state == "failure"
    dismiss_latest(stack, pull)
    assert banners(pull) == ["Superseded", "Dismissed"]
    assert pull.status().state == "success"


def test_accepting_one_files_weakening_accepts_no_other_files(stack, make_repo):
    pull = make_repo(unchecked("")).open_pull("feature", {"notes.txt": "one\n"})
    push(stack, pull, unchecked("a"))
    dismiss_latest(stack, pull)
    assert push(stack, pull, unchecked("b")) == ["Fixed", "Error"]
    assert pull.status().state == "failure"


def test_accepting_one_dropped_column_accepts_no_second(stack, repo):
    pull = reviewed(stack, repo, dropped("a"))
    dismiss_latest(stack, pull)
    assert push(stack, pull, dropped("ab")) == ["Superseded", "Warning"]


@pytest.mark.parametrize(("files", "last_place"), [(defaults, "cart.py:1"), (snippets, "lessons/c.py:1")])
def test_joined_places_keep_one_comment_until_the_last_is_fixed(stack, repo, files, last_place):
    pull = reviewed(stack, repo, files("bc"))
    assert push(stack, pull, files("abc")) == ["Warning"]
    assert push(stack, pull, files("c")) == ["Warning"]
    assert f"`{last_place}`" in pull.review_comments[0].body
    assert push(stack, pull, files("")) == ["Fixed"]


@pytest.mark.parametrize("more", ["abc", "bcd"], ids=["above", "below"])
def test_a_place_that_is_added_after_a_dismissal_gets_a_comment(stack, repo, more):
    pull = reviewed(stack, repo, defaults("bc"))
    dismiss_latest(stack, pull)
    assert push(stack, pull, defaults(more)) == ["Dismissed", "Warning"]
    dismiss_latest(stack, pull)
    assert banners(pull) == ["Dismissed", "Dismissed"]
    assert pull.status().description.startswith("No problems")


def test_an_undefined_name_keeps_its_comment_whichever_use_comes_first(stack, repo):
    pull = reviewed(stack, repo, {"cart.py": "one = len(missing)\ntwo = str(missing)\n"})
    assert push(stack, pull, {"cart.py": "two = str(missing)\n"}) == ["Warning"]


def test_a_problem_that_is_only_wrapped_or_ignored_is_not_called_fixed(stack, repo):
    pull = reviewed(stack, repo, defaults("a"))
    wrapped = defaults("a")["cart.py"].replace("(items=[])", "(\n    items=[],\n)")
    assert push(stack, pull, {"cart.py": wrapped}) == ["Superseded", "Warning"]
    ignored = "# pullgate: ignore[mutable-default] It is a cache.\n" + wrapped
    assert push(stack, pull, {"cart.py": ignored}) == ["Superseded", "Silenced"]
    assert push(stack, pull, {"cart.py": wrapped}) == ["Superseded", "Warning"]
    assert "Silenced" not in pull.review_comments[1].body


def test_a_syntax_error_that_hides_a_problem_does_not_fix_it(stack, repo):
    pull = reviewed(stack, repo, defaults("a"))
    broken = defaults("a")["cart.py"] + "def unfinished(:\n"
    assert push(stack, pull, {"cart.py": broken}) == ["Warning", "Error"]
    assert push(stack, pull, defaults("")) == ["Fixed", "Fixed"]


def test_a_syntax_error_in_a_related_file_proves_no_fix(stack, make_repo):
    caller = "from prices import get_a\n\nget_a()\n"
    pull = reviewed(
        stack, make_repo(removed("") | {"use_a.py": caller}), {"prices.py": removed("a")["prices.py"]}
    )
    assert push(stack, pull, {"use_a.py": "def unfinished(:\n"}) == ["Error", "Error"]
    assert push(stack, pull, {"use_a.py": "price = 1\n"}) == ["Fixed", "Fixed"]
