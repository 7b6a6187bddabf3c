"""Random tables, and what each of their cells should become, by pyarrow's values."""

import decimal
import math
import os
import random
import warnings

import numpy as np
import pyarrow as pa
import pytest

import dlfeed

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
DECIMALS = [pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal128(38, 10)]
TIMES = [pa.date32(), pa.timestamp("us"), pa.timestamp("ns"), pa.time64("us")]
# All three writers take these.
USUAL = [*INTEGERS, *DECIMALS, *TIMES, pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.binary()]
RARE = [pa.float16(), pa.large_string(), pa.binary(5), pa.decimal256(60, 30), pa.duration("ms"), pa.string_view()]


def seeds(usual):
    """DLFEED_TEST_SEEDS asks for another number of them."""
    return range(int(os.environ.get("DLFEED_TEST_SEEDS", usual)))


def random_type(rng, flat, depth=0):
    kind = rng.choice(["flat", "flat", "list", "fixed", "struct"] if depth < 3 else ["flat"])
    if kind == "struct":
        return pa.struct([(name, random_type(rng, flat, depth + 1)) for name in "ab"])
    if kind == "flat":
        return rng.choice(flat)
    return pa.list_(random_type(rng, flat, depth + 1), 2 if kind == "fixed" else -1)


def random_value(rng, type, nulls, may_be_null=True):
    if may_be_null and rng.random() < nulls and not pa.types.is_fixed_size_list(type):
        return None
    if pa.types.is_struct(type):
        return {field.name: random_value(rng, field.type, nulls) for field in type}
    if is_list(type):
        length = getattr(type, "list_size", None) or rng.choice([0, 1, 1, 3, 3, 3, 9])
        return [random_value(rng, type.value_type, nulls / 4, "fixed" not in str(type)) for _ in range(length)]
    if pa.types.is_integer(type):
        limits = np.iinfo(type.to_pandas_dtype())
        return rng.choice([limits.min, limits.max, rng.randrange(5), rng.randint(limits.min, limits.max)])
    if pa.types.is_floating(type):
        return type.to_pandas_dtype()(rng.choice([math.nan, -math.inf, -0.0, *(rng.gauss(0, 9) for _ in range(5))]))
    if pa.types.is_decimal(type):
        most = 10 ** rng.randint(1, type.precision) - 1
        return decimal.Decimal(f"{rng.randint(-most, most)}e-{type.scale}")
    if pa.types.is_temporal(type):
        return rng.randrange(80_000)
    if type == pa.bool_():
        return rng.random() < 0.5
    if type == pa.binary(5):
        return rng.randbytes(5)
    text = rng.choice(
        ["", "same", 'naïve "語"\n', "a common start " + str(rng.randrange(1000)), "x" * rng.randrange(90)]
    )
    return text.encode() if type == pa.binary() else text


def random_table(seed, flat=USUAL + RARE, rows=150):
    """It has a column of each flat type, and some nested ones."""
    rng = random.Random(seed)
    columns = {}
    for number, type in enumerate([*flat, *(random_type(rng, flat[: len(USUAL)]) for _ in range(12))]):
        nulls = rng.choice([0, 0, 0.1, 0.7]) * ("fixed_size_list" not in str(type))
        columns[f"c{number}"] = pa.array([random_value(rng, type, nulls) for _ in range(rows)], type)
    return pa.table(columns)


def is_list(type):
    return pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type)


def is_text(type):
    return type in (pa.string(), pa.large_string(), pa.string_view())


def as_counts(type):
    """The same type, with each date and time as the integer that it is stored as."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(as_counts(field.type)) for field in type])
    if is_list(type):
        item = as_counts(type.value_type)
        return type if item == type.value_type else pa.list_(item, getattr(type, "list_size", -1))
    if pa.types.is_temporal(type):
        return pa.int32() if type.bit_width == 32 else pa.int64()
    return type


def at_depth(depth, function, cell):
    return None if cell is None else [at_depth(depth - 1, function, item) for item in cell] if depth else function(cell)


def leaves_of(name, type, cells, lists=()):
    """Each column's name, type of element, list lengths (None where they vary) and cells."""
    if pa.types.is_struct(type) or pa.types.is_map(type):
        is_map = pa.types.is_map(type)
        members = {0: type.key_field, 1: type.item_field} if is_map else {field.name: field for field in type}
        lists = (*lists, None) if is_map else lists
        for key, field in members.items():
            inner = [at_depth(len(lists), lambda each, key=key: each[key], cell) for cell in cells]
            yield from leaves_of(f"{name}/{field.name}", field.type, inner, lists)
    elif is_list(type):
        yield from leaves_of(name, type.value_type, cells, (*lists, getattr(type, "list_size", None)))
    else:
        yield name, type.value_type if pa.types.is_dictionary(type) else type, lists, cells


def dtype_of(type):
    if pa.types.is_decimal(type):
        return np.int64 if type.scale == 0 and type.precision <= 18 else np.float64
    is_number = pa.types.is_integer(type) or pa.types.is_floating(type) or type == pa.bool_()
    return type.to_pandas_dtype() if is_number else None


def expected_array(cell, dtype, lists):
    """Raises ValueError for a cell that makes no array."""
    if not lists:
        if cell is None and not np.issubdtype(dtype, np.floating):
            raise ValueError("null")
        return np.array(np.nan if cell is None else dtype(cell), dtype)
    if not cell and lists[0]:
        raise ValueError("null")
    items = [expected_array(item, dtype, lists[1:]) for item in cell or []]
    return np.stack(items) if items else np.zeros([0, *(length or 0 for length in lists[1:])], dtype)


def expected_cell(cell, type, lists):
    if dtype_of(type):
        return expected_array(cell, dtype_of(type), lists)
    if is_text(type):
        return [item or "" for item in cell or []] if lists else cell or ""
    if cell is None:
        raise ValueError("null")
    return cell


def assert_same_cell(got, expected, place):
    if isinstance(expected, np.ndarray):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape), place
        assert got.tobytes() == expected.tobytes() or np.array_equal(got, expected, equal_nan=True), place
    else:
        assert got == expected, place


def assert_reads_as(open_it, table, refused=()):
    """Every column has the table's values or is refused by name, which only lists of strings, nulls and `refused` are.
    `open_it` takes the fields."""
    readable = []
    for column, values in zip(table.column_names, table.columns, strict=True):
        counts = values.cast(as_counts(values.type)) if as_counts(values.type) != values.type else values
        for name, type, lists, cells in leaves_of(column, counts.type, counts.to_pylist()):
            if name in refused or type == pa.null() or (not dtype_of(type) and len(lists) > is_text(type)):
                with pytest.raises(dlfeed.ArgumentError, match=f"the column '{name}' cannot be read"):
                    open_it({"x": name})
                continue
            readable.append(name)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Shuffled reading")
                dataset = open_it({"x": name})
            assert len(dataset) == len(table)
            for row, cell in enumerate(cells):
                try:
                    expected = expected_cell(cell, type, lists)
                except ValueError:
                    with pytest.raises(dlfeed.SampleError, match=f"sample {row}: .*its '{name}'|Its '{name}'"):
                        dataset[row]
                else:
                    assert_same_cell(dataset[row]["x"], expected, (name, row))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert not readable or sorted(open_it(None).fields) == sorted(readable)


def opener(path):
    return lambda fields: dlfeed.open(path, fields)
