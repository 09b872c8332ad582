import json

import pytest

OWN_LIST = {
    "project": "shop",
    "features": [
        {"id": "now", "title": "Current", "status": "In Progress", "priority": 1},
        {"id": "done", "title": "Done", "status": "passing", "evidence": ["ran it", {"date": "May"}]},
        {"id": "also", "title": "Second", "status": "in_progress", "evidence": "half"},
        {"id": "bare", "title": "Unproven", "status": "passing", "evidence": [""]},
        {"id": "done", "title": "Twin"},
        {"id": 7, "name": "Odd", "status": "parked"},
        {"description": "Stuck", "status": "blocked", "notes": "Needs keys"},
    ],
}


def test_every_entry_is_taken_over(feature):
    original = json.dumps(OWN_LIST).encode()
    feature.projection.write_bytes(original)
    refused = feature.attempt("add", "x", "X")
    assert (refused.code, feature.files()) == (1, {"feature_list.json": original})
    assert "feature import" in refused.err
    assert feature.attempt("export").code == 1

    feature("import")
    features = feature.all()
    assert [(name, entry["status"]) for name, entry in features.items()] == [
        ("now", "in_progress"),
        ("done", "passing"),
        ("also", "blocked"),
        ("bare", "blocked"),
        ("done-5", "blocked"),
        ("7", "blocked"),
        ("feature-7", "blocked"),
    ]
    assert [piece["text"] for piece in features["done"]["evidence"]] == ["ran it", "date: May"]
    assert features["also"]["evidence"][0]["text"] == "half"
    assert "'now' is in progress" in features["also"]["blocked_reason"]
    assert "without evidence" in features["bare"]["blocked_reason"]
    assert (features["7"]["imported_status"], features["done-5"]["imported_id"]) == ("parked", "done")
    assert features["feature-7"]["blocked_reason"] == "Needs keys"
    assert feature.copies() == [original]

    feature("add", "x", "X")
    projection = json.loads(feature.projection.read_text())
    assert (projection["project"], projection["features"][0]["priority"]) == ("shop", 1)
    before = feature.files()
    feature("import")
    assert feature.files() == before


@pytest.mark.parametrize(
    "content",
    [
        b'[{"id": "a", "title": "A"}]',
        b'\xef\xbb\xbf{"Features": [{"ID": "a", "Title": "A", "Status": "Not-Started"}]}\r\n',
        b'{"features": {"a": {"title": "A"}}}',
        b'{"a": {"description": "A", "passes": false}}',
        '[{"id": "a", "title": "A"}]'.encode("utf-16"),
    ],
)
def test_the_usual_shapes_give_the_same_feature(feature, content):
    feature.projection.write_bytes(content)
    feature("import")
    assert [(f["id"], f["title"], f["status"]) for f in feature.all().values()] == [("a", "A", "not_started")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"[1,]", "line 1 column"), (b'{"name": "x"}', "no list"), (b'{"a": {}, "a": {"b": 1}}', "twice")],
)
def test_a_list_that_cannot_be_read_is_left_alone(feature, content, cause):
    feature.projection.write_bytes(content)
    assert cause in feature.attempt("import").err
    assert feature.files() == {"feature_list.json": content}


def test_import_does_not_launder_a_hand_edit(feature):
    feature("add", "a", "A")
    feature.projection.write_text(
        '[{"id": "a", "title": "A", "status": "passing", "evidence": ["trust me"]}]'
    )
    feature("import")
    assert feature.statuses() == {"a": "not_started"}
