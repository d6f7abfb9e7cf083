"""Finds server programs on this machine, or installs them from conda-forge into a cache."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from config.embedded.process import ServerError

OLDEST_POSTGRES = 14
# Debian, Red Hat and Homebrew keep PostgreSQL's server programs off the PATH.
POSTGRES_PLACES = (
    "usr/lib/postgresql/*/bin/postgres",
    "usr/pgsql-*/bin/postgres",
    "opt/homebrew/opt/postgresql*/bin/postgres",
    "usr/local/opt/postgresql*/bin/postgres",
)

# Rattler's threads can outlast the call and do not survive a fork, so it gets a process of its own.
INSTALL = """
import asyncio, os, pathlib, sys, rattler

async def install(spec, prefix, cache):
    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)

asyncio.run(install(sys.argv[1], *map(pathlib.Path, sys.argv[2:])))
os._exit(0)  # those threads can also crash an orderly exit
"""


def cache_directory() -> Path:
    if chosen := os.environ.get("EMBEDDED_CACHE"):
        return Path(chosen)
    # Under root PostgreSQL runs as another user, who may not be able to enter root's home.
    home = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "notifications-embedded")


def from_conda_forge(spec: str) -> Path:
    """The `bin` directory of a package such as `pgbouncer` or `postgresql 18.*`, installed on first use."""
    cache = cache_directory()
    prefix = cache / "-".join(re.findall(r"\w+", spec))
    finished = prefix / ".installed"
    if not finished.exists():
        cache.mkdir(parents=True, exist_ok=True)
        cache.chmod(0o755)
        with (cache / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                _install(spec, prefix, cache)
                finished.touch()
    return prefix / "bin"


def _install(spec: str, prefix: Path, cache: Path) -> None:
    print(f"Installing {spec} from conda-forge into {prefix}", file=sys.stderr)
    command = [sys.executable, "-c", INSTALL, spec, str(prefix), str(cache)]
    result = subprocess.run(command, capture_output=True, text=True, umask=0o022)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise ServerError(f"Could not install {spec} from conda-forge: {cause}")


def postgres_directory(major: int | None = None) -> Path:
    """Where `postgres` and `initdb` are: the newest here, or the `major` version that existing data needs."""
    found = [path for place in POSTGRES_PLACES for path in Path("/").glob(place)]
    if on_path := shutil.which("postgres"):
        found.append(Path(on_path).resolve())
    usable = {
        version: path.parent
        for path in found
        if (version := _major_version(path)) >= OLDEST_POSTGRES and major in (None, version)
    }
    if usable:
        return usable[max(usable)]
    return _install_or_advise(
        f"postgresql {major or 18}.*", apt="postgresql", brew="postgresql@18", variable="DATABASE_URL"
    )


def redis_program() -> Path:
    if on_path := shutil.which("redis-server"):
        return Path(on_path)
    directory = _install_or_advise("redis-server", apt="redis-server", brew="redis", variable="REDIS_URL")
    return directory / "redis-server"


def _major_version(postgres: Path) -> int:
    answer = subprocess.run([postgres, "--version"], capture_output=True, text=True).stdout
    number = re.search(r"\d+", answer)
    return int(number[0]) if number else 0


def _install_or_advise(spec: str, *, apt: str, brew: str, variable: str) -> Path:
    try:
        return from_conda_forge(spec)
    except (ServerError, OSError) as error:
        raise ServerError(
            f"{error}\nInstall it with `sudo apt install {apt}` or `brew install {brew}`, "
            f"or set {variable} to a server of your own."
        ) from error
