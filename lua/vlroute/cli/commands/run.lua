local script = require("vlroute.cli.script")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")

---@param options vlroute.GivenOptions
---@param args table
---@return table
---@return integer? status
local function run(options, args)
  if not args.script then
    return { scripts = script.list() }
  elseif args.source then
    return { text = (script.read(args.script)) }
  end
  options.on_progress = nil -- a bar would get in the way of what the script prints
  return { text = "" }, script.run(args.script, args.rest, options)
end

---@param result table
---@param paint vlroute.Paint
---@return string
local function as_text(result, paint)
  if result.text then
    return result.text
  end
  local rows = tables.map(result.scripts, function(bundled)
    return { bundled.name, bundled.summary }
  end)
  return terminal.columns(rows, paint, { "SCRIPT", "WHAT IT GIVES" })
    .. "\n`vlroute run SCRIPT --help` tells more. `vlroute run --source SCRIPT` prints one to start your own from.\n"
end

---@type vlroute.Command
return {
  order = 60,
  summary = "Run a bundled Lua script or your own, or list the bundled ones",
  examples = { "vlroute run", "vlroute run impact sales.orders -p sales -p finance", "vlroute run report.lua" },
  arguments = {
    { "script", "A bundled script or a Lua file; what follows is its own, but for the flags below", count = "?" },
  },
  flags = {
    { "--source", "Print the script and do not run it; this goes before its name", name = "source", cli_only = true },
  },
  passes_on = true,
  run = run,
  text = as_text,
  formats = {
    json = function(result)
      return result.text or require("vlroute.cli.json")(result)
    end,
  },
}
