name: profiles
_target_: mine.Profiles
