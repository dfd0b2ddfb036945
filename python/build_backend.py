"""What pip calls to build the package: CMake does the work, and this packs the result (PEP 517)."""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

SOURCES = ["CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"]
SOURCES += ["backends", "core", "docs", "frontends", "include", "python", "scripts"]


def version() -> str:
    return str(re.findall(r"project\(tracedump VERSION (\S+)", Path("CMakeLists.txt").read_text())[0])


def metadata() -> bytes:
    return (
        f"Metadata-Version: 2.1\nName: tracedump\nVersion: {version()}\n"
        "License: MIT\nRequires-Python: >=3.10\n"
        "Summary: Arm SPE, CoreSight and Intel PT traces as columns, for pyarrow, pandas, Polars and DuckDB\n"
    ).encode()


def build_package(work: Path) -> dict[str, bytes]:
    """Returns the package's files by name."""
    if not shutil.which("cmake"):
        raise SystemExit(
            "tracedump is built with CMake, which is not installed; README.md lists what it needs"
        )
    build, prefix = work / "build", work / "prefix"
    headers = Path(sysconfig.get_path("include"))
    options = ["-DBUILD_TESTING=OFF", "-DTRACEDUMP_PYTHON_DIR=."]
    if (headers / "Python.h").exists():
        options.append(f"-DPYTHON_INCLUDE_DIR={headers}")
    subprocess.run(["cmake", "-S", ".", "-B", build, *options], check=True)
    if not (build / "python" / "tracedump").exists():
        raise SystemExit("Python's headers are missing; on Debian and Ubuntu, install python3-dev")
    jobs = str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "--build", build, "--target", "python_module", "-j", jobs], check=True)
    subprocess.run(
        ["cmake", "--install", build, "--component", "python", "--strip", "--prefix", prefix], check=True
    )
    return {str(file.relative_to(prefix)): file.read_bytes() for file in sorted(prefix.glob("tracedump/*"))}


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as work:
        files = build_package(Path(work))
    tag = "cp310-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"tracedump-{version()}.dist-info"
    files[f"{info}/METADATA"] = metadata()
    files[f"{info}/LICENSE"] = Path("LICENSE").read_bytes()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tracedump\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(record_line(name, data) for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    wheel_name = f"tracedump-{version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return wheel_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    folder = f"tracedump-{version()}"
    with (
        tarfile.open(Path(sdist_directory, f"{folder}.tar.gz"), "w:gz") as archive,
        tempfile.TemporaryDirectory() as work,
    ):
        Path(work, "PKG-INFO").write_bytes(metadata())
        for source in [*map(Path, SOURCES), Path(work, "PKG-INFO")]:
            archive.add(source, f"{folder}/{source.name}")
    return f"{folder}.tar.gz"
