-- Shows what a hook sees of each model. A field that is an error to use is "?", as is one within a column or a group.
local json = require("vlroute.native.json")

local facts = {}

facts.POLICY = [[
local json = require("vlroute").json
local function read(record, fields)
  local seen = {}
  for field in fields:gmatch("%S+") do
    local ok, value = pcall(function() return record[field] end)
    if not ok then
      value = "?"
    elseif field == "columns" then
      local columns = {}
      for name, column in pairs(value) do
        columns[name] = read(column, "description tags meta")
      end
      value = columns
    elseif field == "group" and value then
      value = read(value, "name owner")
    end
    if type(value) ~= "table" or next(value) then
      seen[field] = value
    end
  end
  return seen
end
return { check = function(route)
  local seen = read(route.model, "columns access grants group secure tags meta description has_inline_comments")
  seen.access = seen.access ~= "protected" and (seen.access or "none") or nil
  return { { severity = "warning", message = "facts " .. json.encode({ route.model.name, seen }) } }
end }
]]

-- By model name; empty fields and the default access are left out.
function facts.of(box, arguments)
  box:write({ ["policies/checks.lua"] = facts.POLICY })
  local found = {}
  for _, warning in ipairs(box:json("check " .. (arguments or "")).warnings) do
    local shown = json.decode(warning.message:match("^facts (.*)") or "[]")
    if shown[1] then
      found[shown[1]] = shown[2]
    end
  end
  return found
end

-- Runs an owner's program in the sandbox. Gives false if it is not installed.
function facts.run(box, command)
  local env = { PATH = os.getenv("PATH"), DO_NOT_TRACK = "1" }
  if box:shell("command -v " .. command:match("%S+"), env).status ~= 0 then
    return false
  end
  local result = box:shell(command, env)
  return assert(result.status == 0, result.out .. result.err)
end

return facts
