"""The shortcuts that make reading quick give the same answers as the long way."""

import pytest

from pullgate.analysis.references.search import files_with
from pullgate.change import objects
from pullgate.change.compare import compare_trees
from pullgate.change.reading import ChangeReader

FILES = {
    "call.py": b"cart.totals()\n",
    "copy of call.py": b"cart.totals()\n",
    "longer_name.py": b"subtotals = 1\n",
    "no_line_end.py": b"\0\xff --each\r\ntotals",
    "unicode.py": "größere = 1\n".encode(),
}


@pytest.mark.parametrize("limit", [0, 20, objects.MAX_KEPT_BYTES], ids=["none kept", "some kept", "all kept"])
def test_a_search_finds_the_same_files_however_many_stay_unpacked(limit, monkeypatch):
    monkeypatch.setattr(objects, "MAX_KEPT_BYTES", limit)
    head = compare_trees({}, FILES).head
    assert head.read("call.py") == FILES["call.py"]

    def found(*words):
        return sorted(path for path, _ in files_with(head, head.files, words))

    assert found("totals") == ["call.py", "copy of call.py", "no_line_end.py"]
    assert found("größere", "--each") == ["no_line_end.py", "unicode.py"]
    assert found("absent") == []
    assert (head.store.directory / "unpacked").stat().st_size <= limit


def test_a_later_review_searches_only_the_files_that_changed_or_had_the_words(monkeypatch):
    earlier = compare_trees({}, FILES).head
    assert len(dict(files_with(earlier, earlier.files, ["cart"]))) == 2
    later = compare_trees({}, FILES | {"unicode.py": b"cart = 1\n"}).head
    read_each, read = later.read_each, []

    def recording(paths, **options):
        read.extend(paths)
        return read_each(paths, **options)

    monkeypatch.setattr(later, "read_each", recording)
    found = list(dict(files_with(later, later.files, ["cart"])))
    assert found == read == ["call.py", "copy of call.py", "unicode.py"]


def test_a_file_is_read_from_git_once(monkeypatch):
    head = compare_trees({}, FILES).head
    assert head.read_many(head.files) == FILES
    monkeypatch.delattr(objects, "run_git_to_file")
    assert head.read("call.py") == FILES["call.py"]


NEW_FILES = {
    "empty.py": b"",
    "blank.py": b"\n",
    "blank lines.py": b"\n\na\n\n",
    "unended.py": b"a\n+b",
    "windows.py": b"a\r\nb\r\n",
    "old_mac.py": b"a\rb\r",
    'é/"quoted".py': b"\xef\xbb\xbf\xff\n",
    "last sniffed byte.txt": b"a" * 7999 + b"\0",
    "past the sniffed bytes.txt": b"a" * 8000 + b"\0",
    "image.png": b"\x89PNG\0",
    "text.png": b"not an image\n",
}


@pytest.mark.parametrize("before", [{}, {"image.txt": b"old\n"}], ids=["alone", "beside an edit"])
def test_new_files_are_read_as_gits_own_patch_shows_them(before):
    change = compare_trees(before, NEW_FILES | dict.fromkeys(before, b"new\n"))
    assert ChangeReader(change.base, change.head, change.base).read().files == change.files
