name: folder
_target_: glnpipe.data.sources.folder.Folder
path: ???
