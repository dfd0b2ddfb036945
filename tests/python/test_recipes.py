"""Runs the manual's recipes, as one script."""

import re
import subprocess
import sys
from pathlib import Path

from conftest import PROGRAMS, ROOT, TESTDATA, build_at

CHECKS = """
    assert len(table) and set(table["op"].to_pylist()) == {"LD"}
    assert polars.read_parquet("records.parquet").filter(op="LD").height == len(table)
    assert slowest[0][0] == by_pandas.idxmax() == "chase_pointers"
    assert by_polars.sort("total_lat")["symbol"][-1] == "chase_pointers"
    assert fleet["/opt/demo/hotspots", "chase_pointers"] == 3 * 1024 + 5 * 4096, fleet
    assert fleet.sum() == 4 * 1024 + 6 * 4096, fleet
    assert fleet_problems == ["fleet/5.data: gap: truncation"], fleet_problems
"""


def test_recipes(tmp_path: Path) -> None:
    (tmp_path / "testdata").symlink_to(TESTDATA)
    (tmp_path / "binaries").symlink_to(PROGRAMS)
    (tmp_path / "fleet").mkdir()
    for count, period, flags in (3, 1024, "0"), (5, 4096, "TRUNCATED"):
        description = f"""
            spe period={period}
            program testdata/programs/hotspots
            trace flags={flags} {{
                repeat {count} {{ spe.load pc=@chase_pointers context=100 }}
                spe.load pc=4 context=100
            }}
        """
        build_at(tmp_path / "fleet" / f"{count}.data", description)
    recipes = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    (tmp_path / "recipes.py").write_text("".join(recipes) + CHECKS)
    subprocess.run([sys.executable, "recipes.py"], cwd=tmp_path, check=True, timeout=300)
