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
        't("cart.total", { sum: round(sum), defaultValue: "Total" })',
        't("cart.owner", { context: gender })',
        'te("cart.total") && t("cart.total")',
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
    report = review(BASE | {"src/locales/en.json": CATALOGUE + "}"}, BASE, only=["missing-translation"])
    assert "`src/locales/en.json` is not valid JSON" in report.notes[0]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("src/locales/en.json", CATALOGUE.replace("item_one", "total_ordinal_one")),
        ("src/admin/en.ts", 'export default { cart: { total: "Total" } };\n'),
        ("src/cart/en.json", '{"cart": {"total": "Total"}}\n'),
        ("config/cart.en.yml", "cart:\n  total: Total\n"),
        ("src/setup.js", 'i18n.addResourceBundle("en", "shop", { cart: { total: "Total" } });\n'),
    ],
)
def test_a_key_may_be_defined_in_another_form_or_place(path, content):
    assert found({"src/cart.js": PAGE + 't("cart.total");\n', path: content}) == []


def test_a_key_in_another_language_is_still_missing():
    edits = {"src/cart.js": PAGE + 't("cart.total");\n', "src/de.ts": 'export default { total: "Summe" };\n'}
    assert found(edits) == [("warning", "src/cart.js", 3, [])]


def test_a_key_may_move_to_another_file():
    without_pay = CATALOGUE.replace('    "pay": "Pay",\n', "")
    assert found({"src/locales/en.json": without_pay, "src/cart/en.yml": "cart:\n  pay: Pay\n"}) == []


def test_removing_a_plural_that_is_used_within_its_namespace_is_reported():
    old = BASE | {"src/cart.js": 'const t = useTranslations("cart");\nt("item", { count });\n'}
    new = old | {"src/locales/en.json": CATALOGUE.replace("item_one", "thing_one")}
    assert [(each.path, each.line) for each in review(new, old, only=["missing-translation"]).findings] == [
        ("src/locales/en.json", 5)
    ]
