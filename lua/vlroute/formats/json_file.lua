-- Reads a JSON file, and gives a fault in it its line.
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")

---@param path string
---@param options vlroute.DecodeOptions?
---@return any
---@return string text # of the file
return function(path, options)
  local text = fs.read(path, limits.data_bytes)
  local value, reason, line = json.decode(text, options)
  if reason then
    problems.raise({
      origin = { file = path, line = line },
      message = "not valid JSON: " .. reason,
      help = "if it was cut short or edited, have its tool write it again",
    })
  end
  return value, text
end
