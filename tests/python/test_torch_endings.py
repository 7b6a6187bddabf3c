"""Ending in mid-epoch never hangs or crashes. DLFEED_TEST_ENDINGS says how often each way is run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

COUNT = int(os.environ.get("DLFEED_TEST_ENDINGS", "3"))
STATUSES = {"exit": 0, "exception": 1, "ctrl_c": -signal.SIGINT.value, "collection": 0, "fork": 0, "daemon_thread": 0}


def test_each_way_of_ending_in_mid_epoch_is_clean(photo_folder):
    command = [sys.executable, Path(__file__).with_name("endings.py"), photo_folder, str(COUNT), *STATUSES]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stderr == ""
    assert result.stdout.splitlines() == [f"{way} {{{status}: {COUNT}}}" for way, status in STATUSES.items()]
