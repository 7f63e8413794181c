-- Jinja templates. The limits are lowered, so that reaching one takes little time.
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")

limits.jinja_steps, limits.jinja_bytes = 2000, 1 << 16
local jinja = require("vlroute.formats.jinja")

local function env_var(name, default)
  return name == "SET" and "value" or default or json.null
end

return function(input)
  local text = jinja.render(input, "config.yaml", { env_var = env_var, m = { k = "v", n = 1 }, l = { 3, 1, 2 } })
  assert(type(text) == "string", "rendering gave no text")
end
