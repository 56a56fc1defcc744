"""What Hydra insists on finding here. Every Hydra app imports this module, so it stays light."""

from pathlib import Path
from typing import Any

from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.plugins.sweeper import Sweeper


class UsersFirst(SearchPathPlugin):
    """Orders glnpipe's search path: `--config-dir`, then ./conf, then the bundled configs."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        from glnpipe.support.files import bundled

        for entry in list(search_path.get_path()):
            if entry.provider == "main" and entry.path == str(bundled("conf")):
                search_path.get_path().remove(entry)
                # Hydra puts --config-dir just before the first provider that is named "schema".
                for directory in dict.fromkeys([Path.cwd() / "conf", bundled("conf")]):
                    if directory.is_dir():
                        search_path.append("schema", f"file://{directory}")


class OptunaSweeper(Sweeper):
    """Searches the space in `file` with Optuna or, without a file, runs the command line's grid."""

    def __init__(self, file: str | None) -> None:
        self.file = file

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.hydra_context, self.config = hydra_context, config

    def sweep(self, arguments: list[str]) -> None:
        from glnpipe.api import multirun

        multirun(self.hydra_context, self.config, arguments, self.file)
