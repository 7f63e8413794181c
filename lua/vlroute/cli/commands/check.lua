local status = require("vlroute.cli.status")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")
local wording = require("vlroute.base.wording")

---@param result table
---@return string
local function summary(result)
  local errors, warnings = wording.count(#result.errors, "error"), wording.count(#result.warnings, "warning")
  return ("%s: %s, %s.\n"):format(wording.count(result.models, "model"), errors, warnings)
end

---@type vlroute.Command
return {
  order = 12,
  summary = "Report every config, model and route error",
  examples = {
    "vlroute check",
    "vlroute check dev -p sales -p finance",
    "vlroute check --format sarif > vlroute.sarif",
  },
  arguments = { text.ENV },
  flags = { "from_files" },
  run = function(options, args)
    local result = require("vlroute.api").check(options) --[[@as table]]
    if args.format == "github" or args.format == "sarif" then
      result.findings = require("vlroute.cli.review.findings")(result, options)
    end
    -- GitHub logs each annotation itself, and would obey a line of a user's text that looks like a command.
    if args.format ~= "github" then
      terminal.tell_all(result.warnings)
      terminal.tell_all(result.errors)
    end
    return result, status.of_failure(result.errors[1])
  end,
  text = summary,
  formats = {
    github = function(result)
      io.stderr:write(summary(result))
      return require("vlroute.cli.review.github")(result.findings)
    end,
    sarif = function(result)
      return require("vlroute.cli.review.sarif")(result.findings)
    end,
  },
}
