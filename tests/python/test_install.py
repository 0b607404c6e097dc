import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

import temper
from fleet import ROOT
from temper.v1 import run_pb2


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_package_is_typed_and_outside_the_checkout(fleet):
    folder = Path(temper.__file__).parent
    assert not folder.is_relative_to(ROOT)
    assert (folder / "py.typed").exists() and (folder / "v1/run_pb2.pyi").exists()
    assert temper.__version__ in fleet.run("--version").stdout.split()


def test_it_requires_the_protobuf_that_its_code_was_generated_for():
    header = Path(run_pb2.__file__).read_text().partition("Protobuf Python Version: ")[2]
    assert f"protobuf>={header.split()[0]}" in importlib.metadata.requires("temper-client")


def test_it_installs_from_a_git_url_and_building_leaves_nothing_behind(client, tmp_path):
    # A repository of the files as they are now, whether or not they are committed.
    repository = tmp_path / "repository"
    for folder in ("python", "proto"):
        shutil.copytree(ROOT / folder, repository / folder)
    for file in ("CMakeLists.txt", ".gitignore"):
        shutil.copy(ROOT / file, repository)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command, cwd=repository)
    run(*git, "clean", "-fdX", cwd=repository)

    url = f"git+{repository.as_uri()}#subdirectory=python"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target"]
    run(*pip, "from-git", url, cwd=tmp_path)
    script = "import temper; print(temper.__file__, temper.connect().submit({'steps': 0}).pr)"
    file, number = run(sys.executable, "-c", script, cwd=tmp_path / "from-git").split()
    assert Path(file).is_relative_to(tmp_path / "from-git")
    assert client.pr(int(number)).recipe["steps"] == 0

    run(*pip, "from-folder", repository / "python", cwd=tmp_path)
    assert run(*git, "status", "--short", "--ignored", "--", ":!*.pyc", cwd=repository) == ""
