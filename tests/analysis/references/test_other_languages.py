import pytest

from pullgate.analysis.references.review import NO_REPOSITORY
from pullgate.analysis.references.search import find_definitions
from tests.analysis.references.cases import findings
from tests.support.analysis import change_of, review

DEFINITIONS_AND_USES = {
    "go": ("package a\nfunc netPrice() {}", "package a\nfunc b() { netPrice() }"),
    "java": ("class A {\nint netPrice() { return 1; } }", "class B {\nint b(A a) { return a.netPrice(); } }"),
    "kt": ("package a\nfun netPrice() = 1", "package a\nfun b() = netPrice()"),
    "cs": ("class A {\nint netPrice() => 1; }", "class B {\nint b(A a) => a.netPrice(); }"),
    "php": ("<?php\nfunction netPrice() {}", "<?php\nnetPrice();"),
    "rb": ("class A\ndef netPrice; end\nend", "a = A.new\na.netPrice"),
    "rs": ("use b;\npub fn netPrice() {}", "fn b() {\na::netPrice(); }"),
    "swift": ("import X\nfunc netPrice() {}", "func b() {\nnetPrice() }"),
    "c": ("int a;\nint *netPrice(void) { return 0; }", "int *netPrice(void);\nvoid b() { netPrice(); }"),
    "cpp": ("int a;\nint netPrice() { return 0; }", "int b() {\nreturn netPrice(); }"),
}


def files(suffix):
    definition, use = DEFINITIONS_AND_USES[suffix]
    return f"== src/a.{suffix}\n{definition}\n== src/b.{suffix}\n{use}\n"


@pytest.mark.parametrize("suffix", DEFINITIONS_AND_USES)
def test_a_renamed_definition_that_is_still_used_is_found(suffix):
    (finding,) = findings(files(suffix), {f"src/a.{suffix}": ("netPrice", "grossPrice")})
    assert (finding.path, finding.line) == (f"src/a.{suffix}", 2)
    assert [(each.path, each.line) for each in finding.related] == [(f"src/b.{suffix}", 2)]


@pytest.mark.parametrize("suffix", DEFINITIONS_AND_USES)
def test_a_definition_may_move_to_another_file(suffix):
    moved = f"== src/c.{suffix}\n{DEFINITIONS_AND_USES[suffix][0]}\n"
    assert findings(files(suffix), {f"src/a.{suffix}": ("netPrice", "grossPrice")}, added=moved) == ()


def test_a_library_s_function_of_the_same_name_is_no_use():
    base = "== a/a.go\npackage a\nfunc Join() {}\n== a/b.go\npackage a\n// Join\nvar b = strings.Join(c)\n"
    base += "var d = lib.Options{Join: true}\n== a/c.go\npackage a\nfunc e(f, Join int) { g(Join) }\n"
    assert findings(base, {"a/a.go": ("Join", "Merge")}) == ()


def test_definitions_are_found_in_every_language():
    head = change_of(
        {},
        {
            "a.py": "class A:\n    def total(self):\n        return 'total'\n\nA().total()  # total\n",
            "b.ts": "export const total = () => 1;\ntotal();\n",
            "c.go": "package c\nfunc (c *C) total() {}\nvar x = c.total()\n",
        },
    ).head
    found = find_definitions(head, "A.total")
    assert [(each.path, each.line, each.last_line, each.owners) for each in found] == [
        ("a.py", 2, 3, ("A",)),
        ("b.ts", 1, 1, ()),
        ("c.go", 2, 2, ("C",)),
    ]


@pytest.mark.parametrize(("name", "severity"), [("netPrice", "error"), ("NetPrice", "warning")])
def test_only_its_own_package_can_have_a_go_method_in_lower_case(name, severity):
    base = f"== a/a.go\npackage a\nfunc (c *C) {name}() {{}}\n== a/b.go\npackage a\nvar b = c.{name}()\n"
    assert [each.severity for each in findings(base, {"a/a.go": (name, "total")})] == [severity]


def test_a_review_of_a_diff_says_that_references_were_not_checked():
    report = review({"a.py": "from .gone import a\n"}, patch_only=True, only=["broken-reference"])
    assert (report.findings, report.notes) == ((), (NO_REPOSITORY,))


@pytest.mark.parametrize(
    ("suffix", "definition", "use"),
    [
        ("kt", "package a\nfun oldName() = 1", "package a\nfun b() = each { x -> oldName() }"),
        ("go", "package a\nfunc oldName() {}", "package a\nfunc b() { // Run it.\noldName() }"),
        ("rs", "impl<'a> Cart<'a> {\npub fn oldName() {} }", "fn b() {\nCart::oldName(); }"),
        ("rb", "class Cart\ndef oldName; end\nend", "c = Cart.new\nc.oldName\nc.send(:oldName)"),
        ("swift", "import X\nclass oldName {}", "import X\nextension oldName {}"),
        ("rs", "impl Cart {\nfn oldName() {} }", "impl Bag { fn oldName() {} }\nfn b() { Cart::oldName(); }"),
    ],
)
def test_a_use_is_told_from_what_looks_like_another_definition_or_owner(suffix, definition, use):
    base = f"== src/a.{suffix}\n{definition}\n== src/b.{suffix}\n{use}\n"
    (finding,) = findings(base, {f"src/a.{suffix}": ("oldName", "newName")})
    assert (finding.line, finding.related[0].path) == (2, f"src/b.{suffix}")


def test_a_static_method_may_be_inherited_once_its_override_is_gone():
    base = """
        == src/Base.php
        <?php class Base { static function make() {} }
        == src/Cart.php
        <?php class Cart extends Base { static function make() {} }
        == src/use.php
        <?php Cart::make();
    """
    assert findings(base, {"src/Cart.php": ("make", "build")}) == ()


def test_a_field_does_not_stand_in_for_a_method_unless_an_annotation_may_make_one():
    base = """
        == src/A.java
        class A { int netPrice;
        int netPrice() { return 1; } }
        == src/B.java
        class B { int b(A a) { return a.netPrice
        + a.netPrice(); } }
    """
    (finding,) = findings(base, {"src/A.java": ("netPrice()", "price()")})
    assert [(each.path, each.line) for each in finding.related] == [("src/B.java", 2)]
    generated = ("int netPrice;\nint netPrice() { return 1; }", "\n@Getter int netPrice;")
    assert findings(base, {"src/A.java": generated}) == ()
