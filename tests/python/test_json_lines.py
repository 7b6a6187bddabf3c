import io
import json
import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.json
import pytest
from making import bytes_read_so_far, convert, run_program
from tables import assert_same_cell, expected_cell, leaves_of, random_value

import dlfeed


@pytest.fixture
def opened(tmp_path):
    def opened(*lines, **options):
        (tmp_path / "a.jsonl").write_text(
            "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        )
        return dlfeed.open(tmp_path / "a.jsonl", **options)

    return opened


def test_values_are_those_that_pyarrow_reads(opened):
    item = pa.struct([("text", pa.string()), ("score", pa.float64())])
    types = {"i": pa.int64(), "f": pa.float64(), "b": pa.bool_(), "s": pa.string(), "ids": pa.list_(pa.int64())}
    type = pa.struct(types | {"turns": pa.list_(item), "meta": pa.struct([("inner", item)])})
    rng = random.Random(0)
    lines = [json.dumps(random_value(rng, type, 0.1, may_be_null=False), ensure_ascii=i % 2) for i in range(300)]
    # Those are Python's additions to JSON, which pyarrow refuses.
    lines = [line.replace("NaN", "null").replace("-Infinity", "-1e308") for line in lines]
    table = pyarrow.json.read_json(io.BytesIO("\n".join(lines).encode()))
    compared = 0
    for column in table.column_names:
        for name, element, lists, cells in leaves_of(column, table[column].type, table[column].to_pylist()):
            dataset = opened(*lines, fields={"x": name})
            for row, cell in enumerate(cells):
                try:
                    expected = expected_cell(cell, element, lists)
                except ValueError:
                    with pytest.raises(dlfeed.SampleError):
                        dataset[row]
                else:
                    assert_same_cell(dataset[row]["x"], expected, (name, row))
                    compared += 1
    assert compared > 2500


def test_each_column_takes_the_type_that_loses_nothing(opened):
    first = {"float": 1, "unsigned": 2**63, "huge": 10**30, "mixed": 7, "box": [[1, 2], [3, 4]], "late": None}
    dataset = opened(first, first | {"float": 0.1, "mixed": "007", "box": [[5, 6]], "late": ["a"], "new": -math.inf})
    assert {name: (field.kind, field.dtype, field.shape) for name, field in dataset.fields.items()} == {
        "float": ("array", np.float64, ()),
        "unsigned": ("array", np.uint64, ()),
        "huge": ("text", None, None),
        "mixed": ("text", None, None),
        "box": ("array", np.int64, (None, 2)),
        "late": ("text list", None, None),
        "new": ("array", np.float64, ()),
    }
    assert [dataset[0][name] for name in ("unsigned", "huge", "mixed", "late")] == [2**63, str(10**30), "7", []]
    np.testing.assert_array_equal(dataset.column("new"), [math.nan, -math.inf])


def test_a_byte_order_mark_blank_lines_and_windows_line_ends_change_nothing(opened):
    assert opened('\ufeff{"x": 1}\r', "\r", '  {"x": 2}  ', "", "").column("x").tolist() == [1, 2]


def test_a_line_may_be_longer_than_a_read(opened):
    assert opened({"x": "a"}, {"x": "é" * 900_000}, {"x": "b"}).column("x") == ["a", "é" * 900_000, "b"]


def test_a_column_of_two_shapes_is_named_with_its_lines(opened):
    with pytest.warns(dlfeed.Warning, match="'y': it is a number in line 1, and a list in line 3"):
        assert opened({"x": 1, "y": 1}, "", {"x": 2, "y": [1]}).column("x").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 2', "not a whole JSON object"),
        ('{"x": 2} {"x": 3}', "not a whole JSON object"),
        ("[2]", "no object"),
        ('{"x": 2, "x": 3}', "the key 'x' twice"),
        ('{"y": ' + "[" * 100_000 + "]" * 100_000 + "}", "limit `depth`"),
    ],
    ids=["cut", "two", "a list", "a key twice", "deep"],
)
def test_a_bad_line_is_named(opened, line, message):
    with pytest.raises(dlfeed.Error, match=f"a.jsonl: Line 2: .*{message}"):
        opened({"x": 1}, line)


def test_indented_json_is_told_apart(opened):
    with pytest.raises(dlfeed.Error, match="JSON Lines has one whole object on each line"):
        opened(json.dumps({"x": 1}, indent=2))


def test_a_conversion_can_leave_bad_lines_out(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"x": 1}\n{"x": \n{"x": 3}\n')
    result = run_program("dl-convert", tmp_path / "a.jsonl", tmp_path / "a.lmdb", "--on-error", "skip")
    assert "a.jsonl, sample 1: It is not a whole JSON object" in result.stderr
    assert dlfeed.open(tmp_path / "a.lmdb").column("x").tolist() == [1, 3]


def test_with_an_index_opening_reads_little(opened, tmp_path):
    rows = [{"text": f"{i} " * 500, "box": [i, 0.5], "tags": [{"name": "a"}]} for i in range(500)]
    fields = opened(*rows).fields
    convert("--index", tmp_path / "a.jsonl")
    before = bytes_read_so_far()
    dataset = dlfeed.open(tmp_path / "a.jsonl")
    assert bytes_read_so_far() - before < (tmp_path / "a.jsonl").stat().st_size / 20
    assert dataset.fields == fields
    assert (dataset[321]["text"], dataset[321]["tags/name"]) == (rows[321]["text"], ["a"])
