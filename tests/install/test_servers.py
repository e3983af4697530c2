"""What `make test` tells a user who cannot install its servers."""

import pytest

from scripts import install, packages, servers


def test_with_no_sudo_and_no_conda_it_does_the_rest_and_says_all_that_is_left(monkeypatch, tmp_path, file):
    file("bin/apt-get", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(packages, "AS_ROOT", False)
    monkeypatch.setattr(servers, "find", lambda product: product == "postgresql")
    monkeypatch.setattr(servers, "nss_wrapper", lambda: None)
    done = []
    monkeypatch.setattr(
        install,
        "LANES",
        [
            [install.install_from_debian, install.install_from_maven],
            [servers.install_mysql, servers.install_mysql, lambda: done.append("the rest")],
        ],
    )

    with pytest.raises(SystemExit) as ended:
        install.main()

    debian, conda = [line for line in ended.value.code.splitlines() if line.startswith("- ")]
    assert debian == (
        "- Have root run: apt-get update && apt-get install -y --no-install-recommends "
        "mariadb-server mariadb-client libnss-wrapper chromium-headless-shell default-jdk-headless maven procps"
    )
    assert conda.startswith("- Put micromamba, mamba or conda on PATH")
    assert done == ["the rest"]
