"""What only a real GPU can show. These are the only Python tests that may skip in CI."""

import lightning
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from test_frameworks_alone import Recorder

from bench.gpu.checks import PATHS, Case, all_checks, assert_rows, write_rows
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
CHECKS = all_checks(has_gpu=True)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("rows") / "rows.lmdb")


@pytest.mark.parametrize("name", CHECKS)
def test_that(rows, name):
    CHECKS[name](rows)


@pytest.mark.filterwarnings("ignore", "error::dlfeed.Warning")
@pytest.mark.parametrize("native", [True, False])
def test_lightning_trains_on_it(numbers, native):
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False)
    module, loader = Recorder(), DataLoader(numbers if native else range(10), 5, num_workers=2, pin_memory=True)
    lightning.Trainer(accelerator="gpu", devices=1, max_epochs=2, **quiet).fit(module, loader)
    assert torch.tensor(module.seen).flatten().tolist() == 2 * list(range(10))


@pytest.mark.parametrize("path", PATHS)
def test_accelerate_delivers_to_it(rows, path):
    AcceleratorState._reset_state(reset_partial_state=True)
    batches = [x for [x] in Accelerator().prepare(Case(rows, "cuda", path).loader(pin_memory=True))]
    AcceleratorState._reset_state(reset_partial_state=True)
    assert [x.is_cuda for x in batches] == [True] * 32
    assert_rows(batches)
