name: seasons
_target_: seasons.seasons
years: 3
