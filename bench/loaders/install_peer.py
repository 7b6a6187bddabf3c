"""Installs a peer, once, into an environment that is apart from dlfeed's."""

import subprocess
import sys

from bench.shared.contender import Contender
from bench.shared.layout import LOGS, PEERS_VENV, ROOT
from bench.shared.process import ContenderError
from bench.shared.rounds import progress


def install_peer(peer: Contender) -> None:
    assert peer.requirements
    requirements = ROOT / "bench/loaders/peers" / peer.requirements
    stamp = PEERS_VENV / peer.requirements
    if stamp.exists() and stamp.read_text() == requirements.read_text() and peer.python.exists():
        return

    log = LOGS / f"install-{peer.name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    progress(f"Installing {peer.name}; the log is {log}")
    have_system_packages = True
    if peer.system_packages:
        # On other systems this only names the packages. They may be there under other names, so pip still tries.
        script = 'source scripts/packages.sh && install_packages "$@"'
        command = ["bash", "-c", script, "bash", *peer.system_packages]
        have_system_packages = subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0

    commands = [[str(peer.python), "-m", "pip", "install", "-r", str(requirements)]]
    if not (peer.python.exists() and (PEERS_VENV / "bin/pip").exists()):
        commands.insert(0, [sys.executable, "-m", "venv", "--clear", str(PEERS_VENV)])
    with log.open("w") as output:
        for command in commands:
            if subprocess.run(command, stdout=output, stderr=output, check=False).returncode != 0:
                lines = [line.strip() for line in log.read_text(errors="replace").splitlines()]
                errors = [line for line in lines if "Error:" in line or line.lower().startswith("error")]
                raise ContenderError(f"did not install: {errors[0][:200] if errors else 'no message'} (see {log})")
    if have_system_packages:
        stamp.write_text(requirements.read_text())


def installed_versions(contender: Contender) -> dict[str, str]:
    if not contender.packages:
        return {}
    script = "import sys; from importlib.metadata import version; print(*map(version, sys.argv[1:]))"
    command = [str(contender.python), "-c", script, *contender.packages]
    versions = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return dict(zip(contender.packages, versions, strict=False))
