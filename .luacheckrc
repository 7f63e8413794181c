std = "lua54"
max_line_length = false -- StyLua wraps what can be wrapped
ignore = { "212/self", "212/_.*" }
files["spec"] = { std = "+busted" }
files["**/*_spec.lua"] = { std = "+busted" }
files["lua/types"] = { unused_args = false, ignore = { "241" } }
