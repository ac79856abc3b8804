"""Builds the Dockerfile with buildah, on the base image that scripts/install-services makes, and uses the result."""

import json
import os
import ssl
import subprocess
import sys

import pytest

from trials import ROOT, require


@pytest.mark.online
@pytest.mark.slow
def test_the_image_builds_and_passes_the_smoke_cases(program, tmp_path):
    require((base := ROOT / ".tools/base-image.tar").exists(), "the base image: run scripts/install-services")
    require(os.geteuid() == 0, "root, for buildah's chroot isolation")
    stores = ["--storage-driver", "vfs", "--root", tmp_path / "root", "--runroot", tmp_path / "run"]

    def buildah(*arguments, under=()):
        env = os.environ | {"BUILDAH_ISOLATION": "chroot"}
        argv = [*under, program("buildah"), *stores, *arguments]
        done = subprocess.run(argv, cwd=ROOT, env=env, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout.strip()

    try:
        buildah("add", scratch := buildah("from", "scratch"), base, "/")
        # pip trusts the certificates that this machine does, in case its packages come through a mirror.
        buildah("add", scratch, ssl.get_default_verify_paths().cafile, "/etc/trusted.pem")
        path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        buildah("config", "--env", "PIP_CERT=/etc/trusted.pem", "--env", path, scratch)
        buildah("commit", "--rm", "--format", "docker", scratch, "base")
        buildah("bud", "--pull-never", "--format", "docker", "--build-arg", "BASE=base", "--tag", "image", ".")
        config = json.loads(buildah("inspect", "--type", "image", "image"))["Docker"]["config"]
        container = buildah("from", "--pull-never", "image")

        def run(*argv):
            return buildah("run", container, "--", *argv, under=[sys.executable, "-m", "kogen_runner.world.network"])

        assert run("id", "-u") == "10001"
        run("sh", "-ec", "echo 'int main(void) { return 0; }' > t.c; make t; ./t")
        run("python3", "-c", "import kogen_runner.service.server")
        serving = 'sh -c "$1" & for i in $(seq 180); do sh -c "$2" && { kill $!; exit; }; sleep 1; done; exit 1'
        default, check = [*config["Entrypoint"], *config["Cmd"]], config["Healthcheck"]["Test"][1:]
        assert '{"ok":true}' in run("sh", "-c", serving, "-", " ".join(["exec", *default]), " ".join(check))
        assert "PASS build-" in run(*config["Entrypoint"], "run", "--control", "--tag", "smoke", "--require-complete")
    finally:
        subprocess.run(["rm", "-rf", tmp_path / "root"], check=True)
