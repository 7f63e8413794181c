local status = require("vlroute.cli.status")
local wording = require("vlroute.base.wording")

---@type vlroute.Flag
local FILTER = {
  "--filter",
  "Only the tests whose names match this Lua pattern",
  name = "filter",
  value = "PATTERN",
  cli_only = true,
  convert = function(pattern)
    -- Lua finds a fault in a pattern only once a match gets that far, which on its own text it mostly does.
    local is_sound, fault = pcall(string.match, pattern, pattern)
    return is_sound and pattern or nil, ("--filter has a %s; write %% before a character such as ["):format(fault)
  end,
}

---@param result vlroute.SpecResults
---@param paint vlroute.Paint
---@return string
local function as_text(result, paint)
  local lines = {}
  for _, failure in ipairs(result.failures) do
    lines[#lines + 1] = ("%s %s\n%s\n"):format(paint("bad", "FAILED"), failure.name, failure.message)
  end
  local skipped = result.skipped > 0 and (", %d skipped"):format(result.skipped) or ""
  local files = wording.count(#result.files, "file")
  lines[#lines + 1] = ("%d passed, %d failed%s, in %s.\n"):format(result.passed, #result.failures, skipped, files)
  return table.concat(lines, "\n")
end

---@type vlroute.Command
return {
  order = 63,
  summary = "Run the busted specs of the policies",
  examples = { "vlroute policy test", "vlroute policy test policies/spec/checks_spec.lua --filter restricted" },
  arguments = {
    { "specs", "Files or folders (default: the project's policy folders, and those of --policies)", count = "*" },
  },
  flags = { FILTER },
  run = function(options, args)
    local specs = require("vlroute.policy.specs")
    local result = specs.run(specs.find(args.specs, options), args.filter, options)
    return result, status.of_failure(result.failures[1])
  end,
  text = as_text,
}
