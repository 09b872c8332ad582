"""New files that were never meant to run draw one comment in all."""

import pytest

from tests.support.analysis import review

SNIPPET = """
class Checkout:
    def __init__(self):
        self.total = 0

    def pay(self):
        self.validate()
        gateway.charge(self.total)
        mailer.send(self.total)
        print(RECEIPT)
"""
SNIPPETS = {"kit/checkout.py": SNIPPET, "kit/refund.py": "def refund():\n    return ledger.undo()\n"}


def comments(files, base):
    report = review(files | base, base, only=["broken-reference", "undefined-name"])
    return [each for each in report.findings if each.severity != "info"]


def test_snippets_draw_one_warning_that_names_the_other_places():
    (found,) = comments(SNIPPETS, {"app.py": "# See the checkout.\n"})
    assert found.severity == "warning"
    assert "4 more are missing in 2 new files that nothing imports" in found.message
    assert {each.path for each in found.related} == set(SNIPPETS)


@pytest.mark.parametrize(
    ("files", "base"),
    [
        ({"kit/checkout.py": SNIPPET}, {"app.py": "from kit import checkout\n"}),
        ({"kit/checkout.py": SNIPPET}, {"app.py": "APPS = ['kit.checkout']\n"}),
        ({"kit/checkout.py": f"import app\n{SNIPPET}"}, {"app.py": "PORT = 1\n"}),
        ({"kit/checkout.py": SNIPPET.replace("RECEIPT", "1")}, {"app.py": "PORT = 1\n"}),
    ],
)
def test_a_part_of_the_program_or_a_file_with_few_gaps_still_blocks(files, base):
    assert comments(files, base)[0].severity == "error"
