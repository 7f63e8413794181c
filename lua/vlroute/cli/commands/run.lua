local fs = require("vlroute.fs")
local problems = require("vlroute.problems")

---@return string
local function nothing()
  return ""
end

---@type vlroute.Command
return {
  order = 60,
  summary = "Run a Lua script",
  examples = { "vlroute run report.lua" },
  arguments = { { "script", "A Lua file; all that follows it is the script's" } },
  passes_on = true,
  run = function(_, args)
    local chunk, fault = load(fs.read(args.script):gsub("^#!", "--"), "@" .. args.script, "t")
    if not chunk then
      problems.raise({ message = tostring(fault) })
    end
    args.rest[0] = args.script
    _G.arg = args.rest
    return { status = assert(chunk)(table.unpack(args.rest)) }
  end,
  formats = { text = nothing, json = nothing },
  status = function(result)
    return math.tointeger(result.status) or 0
  end,
}
