local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")
local wording = require("vlroute.wording")

---@type vlroute.Command
return {
  order = 12,
  summary = "Report every config, model and route error",
  examples = { "vlroute check", "vlroute check dev -p sales -p finance" },
  arguments = { text.ENV },
  run = function(options)
    local result = require("vlroute").check(options)
    for _, problems in ipairs({ result.warnings, result.errors }) do
      for _, problem in ipairs(problems) do
        terminal.tell(problem)
      end
    end
    return result
  end,
  formats = {
    text = function(result)
      local errors, warnings = wording.count(#result.errors, "error"), wording.count(#result.warnings, "warning")
      return ("%s: %s, %s.\n"):format(wording.count(result.models, "model"), errors, warnings)
    end,
  },
  status = function(result)
    return result.errors[1] and 1 or 0
  end,
}
