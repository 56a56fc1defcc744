"""Brings the settings in stored results, best.yaml files and saved models up to date."""

# Modules that format 1 names in a `_target_`, and where their classes and functions are now.
_MOVED = {
    "glnpipe.data.arrays": "glnpipe.data.sources.arrays",
    "glnpipe.data.builtin": "glnpipe.data.sources.builtin",
    "glnpipe.data.folder": "glnpipe.data.sources.folder",
    "glnpipe.data.table": "glnpipe.data.sources.table",
    "glnpipe.learners.gln.adaptive": "glnpipe.learners.gln.gating",
    "glnpipe.learners.mlp": "glnpipe.learners.baselines.mlp",
    "glnpipe.learners.simple": "glnpipe.learners.baselines.simple",
    "glnpipe.scenarios": "glnpipe.data.scenarios",
}


def current_target(target: str) -> str:
    module, dot, name = target.rpartition(".")
    return _MOVED.get(module, module) + dot + name
