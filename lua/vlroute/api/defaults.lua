-- Options that stand in for those which a call leaves out. `vlroute run` puts the command line's flags here.
---@type vlroute.GivenOptions
return {}
