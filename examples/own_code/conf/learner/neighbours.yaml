name: neighbours
_target_: mine.Neighbours
k: 3
