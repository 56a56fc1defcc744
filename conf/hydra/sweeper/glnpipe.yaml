_target_: hydra_plugins.glnpipe_plugins.OptunaSweeper
file: null
