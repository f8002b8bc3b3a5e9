"""A user's folder of source files, and the command that builds them."""

import os
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("NODECFG", REPOSITORY / "target/debug/nodecfg")).resolve()


class Project:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.out = folder / "out"

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *arguments: str | Path, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Runs nodecfg in the project's folder, and asserts its exit status unless that is None."""
        done = subprocess.run(
            [BINARY, *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert status in (None, done.returncode), done.stderr
        return done

    def build(self, source: str, *options: str) -> Path:
        """Builds the source as `main.nodecfg`, and gives the output folder."""
        self.write("main.nodecfg", source)
        self.run("build", "main.nodecfg", *options)
        return self.out

    def script(self, steps: str, declarations: str = "") -> Path:
        """The startup script of a role named `r` that has these steps."""
        return self.build(f"{declarations}\nrole r {{\n{steps}\ntarget startup_script()\n}}\n") / "r/startup.sh"

    def user_data(self, steps: str, declarations: str = "", options: str = "") -> Path:
        """The user data of a role named `r` that has these steps."""
        return self.build(f"{declarations}\nrole r {{\n{steps}\ntarget user_data({options})\n}}\n") / "r/user-data"
