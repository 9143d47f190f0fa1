"""A git checkout of an engine's release, to edit as its maintainer would."""

import shutil
import subprocess

from fuzzcall.campaign import tasks
from fuzzcall.engines import specs


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=A change")


class Checkout:
    def __init__(self, release, folder):
        specs.prepare(release)
        source = specs.source_of(release)
        self.folder, self.spec = folder, f"{source.package}@{folder}"
        for name, path in source.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        (folder / ".gitignore").write_text("__pycache__\n_version.py\n")
        commit(folder)

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert text.count(old) == 1
        (self.folder / file).write_text(text.replace(old, new))

    def restore(self, lane):
        git(self.folder, "checkout", "--", ".")
        lane.submit(tasks.lane_targets.stop, self.spec).result()
