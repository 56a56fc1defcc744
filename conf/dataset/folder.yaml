name: folder
_target_: glnpipe.data.sources.folder.Folder
path: ???
nested: false  # true if the class folders all have the same subfolders, and so look like splits
