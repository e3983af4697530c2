"""Gives scripts to Flink's planner, with the Java functions that they call."""

import subprocess
import zipfile
from functools import cache
from pathlib import Path

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import java, library_jars
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions


def step_context():
    cancellation = Cancellation()
    return StepContext({}, {}, Unobserved(), cancellation, "UTC", 0, Path(), "", Sessions(cancellation))


@pytest.fixture(scope="session")
def shop_jar(tmp_path_factory):
    return _compiled(tmp_path_factory.getbasetemp() / "shop")


# Each module that imports a fixture has one of its own.
@cache
def _compiled(folder):
    folder.mkdir()
    api = ":".join(
        str(jar) for jar in library_jars() if jar.name.startswith(("flink-dist", "flink-table-api"))
    )
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none", "-parameters"]
    source = Path(__file__).with_name("Shop.java")
    subprocess.run([java().with_name("javac"), *quick, "-cp", api, "-d", folder, source], check=True)
    with zipfile.ZipFile(folder / "shop.jar", "w") as jar:
        for compiled in folder.glob("shop/*.class"):
            jar.write(compiled, f"shop/{compiled.name}")
        jar.writestr("META-INF/services/org.apache.flink.table.factories.Factory", "shop.Shop$Models\n")
    return folder / "shop.jar"
