name: folder
_target_: glnpipe.data.folder.Folder
path: ???
