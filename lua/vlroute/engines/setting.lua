-- Reads one setting of a connection as it was written, so that a password such as 007 stays whole.
local problems = require("vlroute.base.problems")

---A list or a map is an error: to pass over an sslmode or a role would connect on other terms than were asked for.
---@param connection vlroute.Node
---@param key string
---@return string? # nil if it is missing or empty
return function(connection, key)
  local node = connection:get(key)
  if node and node.type ~= "scalar" then
    problems.raise({
      origin = node:origin(),
      message = ("the connection's %s should be one value, not a %s"):format(key, node.type),
      help = "if the brackets belong to it, put it in quotes",
    })
  end
  return node and node.text ~= "" and node.text or nil
end
