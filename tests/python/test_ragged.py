"""Ragged batches, and what rows of different lengths are padded with."""

import numpy as np
import pytest
import torch
from making import contents, write
from numpy.testing import assert_array_equal

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

OF_GRAPHS = {"ragged": ["x", "edge_index", "edge_attr"], "indexes": {"edge_index": "x", "root_index": "x"}}


def random_graph(rng):
    nodes, edges = rng.integers(1, 9), rng.choice([0, 2, 2, 2, 7])
    return {
        "x": rng.random((nodes, 3), np.float32),
        "edge_index": rng.integers(0, nodes, (2, edges)),
        "edge_attr": rng.random((edges, 4), np.float32),
        "root_index": rng.integers(0, nodes),
        "y": rng.integers(0, 5),
    }


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    rng = np.random.default_rng(0)
    return write(tmp_path_factory.mktemp("graphs") / "a.lmdb", [random_graph(rng) for _ in range(100)])


@pytest.mark.parametrize("rows", [1, 2, 16])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_batches_of_graphs_are_pytorch_geometrics(graphs, rows, monkeypatch):
    # Importing it compiles a few of its layers with TorchScript, which PyTorch no longer has.
    monkeypatch.setattr(torch.jit, "script", lambda function: function, raising=False)
    from torch_geometric.data import Batch, Data

    loader = DataLoader(graphs, rows, shuffle=True, as_dict=True, fields=[*graphs.fields, "_index"], **OF_GRAPHS)
    for batch in loader:
        samples = [
            {name: torch.as_tensor(value) for name, value in graphs[i].items()} for i in batch["_index"].tolist()
        ]
        expected = Batch.from_data_list([Data(**sample) for sample in samples])
        for name in graphs.fields:
            assert_array_equal(batch[name].numpy(), expected[name].numpy(), name, strict=True)
        assert_array_equal(batch["x_offsets"].numpy(), expected.ptr.numpy(), strict=True)
        assert_array_equal(torch.repeat_interleave(batch["x_offsets"].diff()), expected.batch)


def test_they_are_the_same_for_any_workers_and_with_a_map(graphs):
    def epochs(**options):
        loader = dlfeed.Loader(graphs, 3, shuffle=True, last_batch="pad", **OF_GRAPHS, **options)
        return contents([*loader, *loader])

    assert epochs(num_workers=0) == epochs(num_workers=3) == epochs(map=dict)


def test_the_joined_axis_is_the_one_that_varies_or_the_first(tmp_path):
    samples = [{"x": np.ones((n, 2)), "fixed": np.ones((2, 3)), "both": np.ones((n, n))} for n in (3, 1, 6)]
    dataset = write(tmp_path / "a.lmdb", samples)
    [batch] = dlfeed.Loader(dataset, 3, ragged=["x", "fixed"], fields=["x", "fixed"])
    assert {name: value.shape for name, value in batch.items()} == {
        "x": (10, 2),
        "x_offsets": (4,),
        "fixed": (6, 3),
        "fixed_offsets": (4,),
    }
    assert batch["x_offsets"].tolist() == [0, 3, 4, 10]
    [batch] = dlfeed.Loader(dataset, 3, ragged={"fixed": -1}, fields=["fixed_offsets", "fixed"])
    assert [value.shape for value in batch.values()] == [(4,), (2, 9)]
    [batch] = dlfeed.Loader(dataset, 3, ragged=["t"], map=lambda sample: {"t": sample["x"].T})
    assert batch["t"].shape == (2, 10)
    with pytest.raises(dlfeed.ArgumentError, match="two of its axes vary"):
        dlfeed.Loader(dataset, ragged=["both"])
    with pytest.raises(dlfeed.Error, match=r"(?s)may differ only on axis 0.*sample 0 has float64 \(3, 3\).*sample 1"):
        list(dlfeed.Loader(dataset, 3, ragged={"both": 0}, fields=["both"]))


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_outside_its_graph_is_a_bad_sample(tmp_path, index):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.ones(3), "e": np.array(each)} for each in ([0, index], [2])])
    options = {"ragged": ["x", "e"], "indexes": {"e": "x"}}
    with pytest.raises(
        dlfeed.SampleError, match=f"sample 0: Its 'e' has the index {index}, which is outside its 'x' of 3"
    ):
        list(dlfeed.Loader(dataset, 2, **options))
    with pytest.warns(dlfeed.Warning, match="Skipped"):
        assert [batch["e"].tolist() for batch in dlfeed.Loader(dataset, 2, on_error="skip", **options)] == [[2, 5]]


def test_indices_never_wrap_around():
    dataset = dlfeed.from_table({"x": np.ones((2, 200)), "e": np.zeros((2, 1), np.uint8)})
    options = {"ragged": ["x", "e"], "indexes": {"e": "x"}}
    with pytest.raises(dlfeed.ArgumentError, match=r"400 rows of 'x', which 'e' cannot index.*Cast"):
        list(dlfeed.Loader(dataset, 2, **options))
    [batch] = dlfeed.Loader(dataset, 2, transforms={"e": T.Cast("int64")}, **options)
    assert batch["e"].tolist() == [0, 200]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ragged": ["z"]}, "`ragged` names 'z'"),
        ({"ragged": ["z"], "map": dict}, "`ragged` names 'z', but the map"),
        ({"ragged": ["y"]}, "arrays with an axis"),
        ({"ragged": {"x": 2}}, "needs an axis 2"),
        ({"indexes": {"edge_index": "x"}}, "must then be in `ragged`"),
        ({"ragged": ["x"], "indexes": {"edge_attr": "x"}}, "is for integers"),
        ({"ragged": ["x"], "pad_values": {"x": 1}}, "is not padded"),
        ({"pad_values": {"z": 1}}, "'z'"),
        ({"pad_values": {"z": 1}, "map": dict}, "`pad_values` names 'z', but the map"),
        ({"pad_values": {"y": 1e30}}, "cannot put 1e.30 into 'y'"),
        ({"pad_values": ["x"]}, "must be a dict"),
    ],
)
def test_options_that_cannot_work_say_why(graphs, options, words):
    with pytest.raises(dlfeed.ArgumentError, match=words):
        list(dlfeed.Loader(graphs, **options))


def test_a_collate_fn_cannot_ignore_them(graphs):
    with pytest.raises(dlfeed.ArgumentError, match="collated in Python"):
        list(DataLoader(graphs, collate_fn=list, ragged=["x"]))


TEXTS = dlfeed.from_table({"x": [[1, 2], [3, 4], [5], [6, 7, 8]], "n": [2, 2, 1, 3]})


def test_pad_values_fill_rows_also_of_a_map_and_under_pad_to():
    options = {"pad_values": {"x": 9, "labels": -100}, "map": lambda sample: sample | {"labels": sample["x"][1:]}}
    _, batch = dlfeed.Loader(TEXTS, 2, **options)
    assert (batch["x"].tolist(), batch["labels"].tolist()) == ([[5, 9, 9], [6, 7, 8]], [[-100, -100], [7, 8]])
    _, batch = dlfeed.Loader(TEXTS, 2, pad_values={"x": 9}, transforms={"x": [T.PadTo(multiple=2), T.Truncate(3)]})
    assert (batch["x"].tolist(), batch["x_length"].tolist()) == ([[5, 9, 9], [6, 7, 8]], [1, 3])
    _, [x, _, labels] = DataLoader(TEXTS, 2, **options)
    assert (x[0].tolist(), labels[0].tolist()) == ([5, 9, 9], [-100, -100])


def test_lengths_are_in_every_batch_or_in_none():
    def has_lengths(dataset, name, **options):
        return {f"{name}_length" in batch for batch in dlfeed.Loader(dataset, 2, **options)}

    counts, fixed = dlfeed.from_table({"n": [2, 2, 1, 3]}), dlfeed.from_table({"x": np.ones((40, 3))})
    counted = {"map": lambda sample: {"y": np.arange(sample["n"])}}
    assert has_lengths(TEXTS, "y", **counted) == {True}
    assert has_lengths(counts, "y", pad_values={"y": 0}, **counted) == {True}
    assert has_lengths(counts, "y", map=lambda _: {"y": np.ones(3)}) == {False}
    assert has_lengths(fixed, "x", transforms={"x": T.Truncate(2)}) == {False}
    for step in (T.Truncate(2), T.PadTo(4)):
        assert has_lengths(fixed, "x", transforms={"x": T.RandomApply([step], 0.3)}) == {True}
    with pytest.warns(dlfeed.Warning, match=r"'y' varies in length.*`pad_values`"):
        has_lengths(counts, "y", **counted)
