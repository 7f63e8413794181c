-- A setting may come from an environment variable that is not set. That is an error only once it is needed.
local problems = require("vlroute.base.problems")

local unset = {}

---@param what string # the setting, as the subject of a sentence
---@param node vlroute.Node # marked as `unset`
---@return vlroute.Problem
function unset.problem(what, node)
  return {
    origin = node:origin(),
    message = ("%s needs the environment variable %s, which is not set"):format(what, node.unset),
    help = "set it, or give env_var a default",
  }
end

---@param key string|integer
---@param node vlroute.Node
---@return vlroute.Problem?
local function find_within(key, node)
  local problem = node.unset and unset.problem("the connection's " .. key, node) or nil
  for inner, child in node:entries() do
    problem = problem or find_within(inner, child)
  end
  return problem
end

---@param settings vlroute.Node # a connection's
---@param keys table<string, true>? # look only at these; by default at all but `schema`
---@return vlroute.Problem?
function unset.find(settings, keys)
  for key, node in settings:entries() do
    -- Every name in vlroute's SQL has its schema. So the janitor needs no variable of a pull request's dbt target.
    if keys and keys[key] or not keys and key ~= "schema" then
      local problem = find_within(key, node)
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
