name: table
_target_: glnpipe.data.sources.table.Table
path: ???
test_path: null
label: label
ignore: []  # columns that are not features
keep: []  # columns that are features, though they look like ids or like the label
categories: []  # columns to make one-hot, though they look like numbers or free text
decimal: auto  # or point, comma
missing: refuse  # or drop the row, or flag the gap
label_case: auto  # whether cat and Cat are one class; or join, keep
