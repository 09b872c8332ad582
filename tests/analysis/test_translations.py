"""A key that code looks up must be in the English catalogue."""

import pytest

from tests.support.analysis import review

CATALOGUE = '{\n  "cart": {\n    "title": "Cart",\n    "pay": "Pay",\n    "item_one": "Item"\n  }\n}\n'
PAGE = 'show(t("cart.title"));\nshow(t("cart.pay"));\n'
BASE = {"src/locales/en.json": CATALOGUE, "src/cart.js": PAGE}


def found(edits):
    report = review(BASE | edits, BASE, only=["missing-translation"])
    return [
        (each.severity, each.path, each.line, [to.line for to in each.related]) for each in report.findings
    ]


def test_a_files_missing_keys_are_one_comment():
    page = PAGE + "show($t('cart.total'));\nshow(i18n.t(\n  'cart.tax'));\n"
    assert found({"src/cart.js": page}) == [("warning", "src/cart.js", 3, [5])]


def test_a_key_that_reads_as_english_is_only_noted():
    assert found({"src/cart.js": PAGE + 'show(t("Pay now"));\n'}) == [("info", "src/cart.js", 3, [])]


@pytest.mark.parametrize(
    "line",
    [
        't("cart.item", { count })',
        't("shop:cart.title")',
        't("title")',
        't("cart." + name)',
        't("cart.total", "Total")',
        't("cart.total", { defaultValue: "Total" })',
        '// t("cart.total")',
        'split("cart.total")',
    ],
)
def test_other_ways_to_find_a_text_pass(line):
    assert found({"src/cart.js": f"{PAGE}{line}\n"}) == []


def test_a_file_whose_keys_come_from_elsewhere_passes():
    assert found({"src/admin.js": 't("users.title");\nt("users.add");\nt("cart.pay");\n'}) == []


def test_removing_a_key_that_is_in_use_is_reported_in_the_catalogue():
    without_pay = CATALOGUE.replace('    "pay": "Pay",\n', "")
    assert found({"src/locales/en.json": without_pay}) == [("warning", "src/locales/en.json", 4, [2])]


def test_a_catalogue_that_is_not_valid_json_proves_nothing():
    assert found({"src/locales/en.json": CATALOGUE + "}"}) == []
