"""An edit to one line of a long statement can make the whole of it wrong."""

from tests.support.analysis import found, review

CALL = 'package a\nfunc f() error {\n\treturn fmt.Errorf("%s: %w",\n\t\tname,\n\t\terr,\n\t)\n}\n'


def test_deleting_the_line_of_an_argument_is_a_mismatch():
    report = review({"a.go": CALL.replace("\t\tname,\n", "")}, {"a.go": CALL})
    assert found(report) == [("format-mismatch", "a.go", 3)]


def test_an_old_mismatch_stays_unreported():
    broken = CALL.replace("\t\tname,\n", "")
    assert found(review({"a.go": broken + "var x = 1\n"}, {"a.go": broken})) == []


def test_editing_the_second_line_of_a_comparison_can_make_its_sides_equal():
    old = "def same(left, right):\n    return (left ==\n            right)\n"
    report = review({"a.py": old.replace("  right", "  left")}, {"a.py": old})
    assert found(report) == [("self-comparison", "a.py", 2)]
