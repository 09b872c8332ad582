"""Checks the references to a job's matrix."""

from tests.support.analysis import found, review

PATH = ".github/workflows/check.yml"
WORKFLOW = """\
on: push
jobs:
  fixed:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        python: ["3.12"]
        include: [{os: ubuntu-latest}]
    steps:
      - run: make ${{ matrix.Python }}
      - run: make ${{ matrix.python-version }}
  computed:
    runs-on: ubuntu-latest
    strategy:
      matrix: ${{ fromJSON(vars.MATRIX) }}
    steps:
      - run: make ${{ matrix.target }}
"""


def test_only_a_key_that_the_matrix_surely_lacks_is_reported():
    report = review({PATH: WORKFLOW}, only=["invalid-workflow"])
    assert found(report) == [("invalid-workflow", PATH, 11)]
