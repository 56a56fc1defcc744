name: table
_target_: glnpipe.data.sources.table.Table
path: ???
test_path: null
label: label
ignore: []  # columns that are not features
decimal: point  # or comma
