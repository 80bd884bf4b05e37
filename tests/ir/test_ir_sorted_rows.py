"""Rows are found by bisection, so the tables must stay sorted."""

from pathlib import Path

import pytest

import wavec
from wavec.ir.sorted_rows import SortedRows, read_text

PACKAGE = Path(wavec.__file__).parent


TABLES = [PACKAGE / "ir/intrinsics.tsv", *sorted(PACKAGE.glob("isa/tables/*.txt"))]


@pytest.mark.parametrize("path", TABLES, ids=lambda path: path.name)
def test_every_row_of_a_table_is_found(path):
    text = read_text(str(path)).rpartition("\n\n")[2]
    separator = "\t" if path.suffix == ".tsv" else " "
    rows = SortedRows(text, 0, separator)
    first = {line.partition(separator)[0]: line for line in reversed(text.splitlines())}
    assert {name: rows.get(name) for name in first} == first


def test_only_whole_names_with_the_mark_are_found():
    rows = SortedRows("title\nadd ab 1\nadd c 2\nadd3 a 3\nsub c 4\n", 6, " ", "c")
    assert [rows.get(name) for name in ("add", "sub")] == ["add c 2", "sub c 4"]
    assert not any(rows.get(name) for name in ("", "ad", "add3", "add c", "title", "zzz"))
    assert rows.names() == ["add", "sub"]
