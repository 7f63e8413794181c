-- A connection's setting may come from an environment variable that is not set. That is an error only once it is needed.
local problems = require("vlroute.problems")

local unset = {}

---@param settings vlroute.Node
---@param keys table<string, true>? # look only at these
---@return vlroute.Problem?
function unset.find(settings, keys)
  for key, node in settings:entries() do
    if not keys or keys[key] then
      local problem = node.unset
          and {
            origin = node:origin(),
            message = ("the connection's %s needs the environment variable %s, which is not set"):format(
              key,
              node.unset
            ),
            help = "set it, or give env_var a default",
          }
        or unset.find(node)
      if problem then
        return problem
      end
    end
  end
end

---@param settings vlroute.Node
---@param keys table<string, true>?
function unset.refuse(settings, keys)
  local problem = unset.find(settings, keys)
  if problem then
    problems.raise(problem)
  end
end

return unset
