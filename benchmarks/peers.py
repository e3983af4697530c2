"""Installs the other tools that the benchmarks run, each into an environment of its own."""

import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).parents[1] / ".bench"
# Later releases of ingestr download their program when first run; this one brings it along.
REQUIREMENTS = {
    "ingestr": ["ingestr==1.0.78"],
    "dlt": [
        "dlt[postgres,sql_database,parquet,filesystem]==1.31.0",
        "connectorx==0.4.6",
        "adbc-driver-postgresql==1.13.0",
        "pymysql",
    ],
}
NO_TELEMETRY = {
    "DISABLE_TELEMETRY": "true",
    "INGESTR_DISABLE_TELEMETRY": "true",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "OTEL_SDK_DISABLED": "true",
}


def install(name: str, requirements: list[str] | None = None) -> Path | None:
    """The folder of the peer's programs; None if it does not install here."""
    environment = HOME / name
    uv = [sys.executable, "-m", "uv", "--quiet"]
    requirements = requirements or REQUIREMENTS[name]
    commands = [
        [*uv, "venv", "--allow-existing", "--python", sys.executable, environment],
        [*uv, "pip", "install", "--compile-bytecode", "--python", environment, *requirements],
    ]
    if all(subprocess.run(command).returncode == 0 for command in commands):
        return environment / "bin"
    print(f"{name} did not install, and is left out", file=sys.stderr)
    return None
