"""These tests need the package on PYTHONPATH, and tracedump and tracedump-fixture on PATH."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import pytest

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
PROGRAMS = TESTDATA / "programs"
MANY = 140_000  # rows: several batches, and two row groups of Parquet

Build: TypeAlias = Callable[[str], Path]


def build_at(path: Path, description: str) -> Path:
    subprocess.run(["tracedump-fixture", "-", path], input=description.encode(), cwd=ROOT, check=True)
    return path


@pytest.fixture
def build(tmp_path: Path) -> Build:
    """Builds a description (docs/fixtures.md)."""
    return lambda description: build_at(tmp_path / "perf.data", description)


@pytest.fixture(scope="session")
def many(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Row N has the latency N % 1000. Odd rows are loads, at kernel addresses that a float cannot hold.
    The thread has a new name each thousand rows, so that the dictionary of `comm` grows in every batch."""
    description = f"""
        spe cpus=1
        time_conv
        repeat {MANY // 1000} as=round {{
            record 3 {{ u32 100 100; u8 65+round/10 48+round%10; fill 6; sample_id time=1+round*1000 }}
            trace {{ repeat 500 {{
                let n=round*1000+2*i
                spe.branch pc=0x400000 total=2*i events=RETIRED context=100 ts=1+n
                spe.load pc=0x400004 va=0xffff000000000001+n total=2*i+1 events=RETIRED|L1D_REFILL \\
                    context=100 ts=2+n
            }} }}
        }}
    """
    return build_at(tmp_path_factory.mktemp("many") / "perf.data", description)
