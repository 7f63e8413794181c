local text = require("vlroute.cli.text")
local wording = require("vlroute.wording")

---@type vlroute.Command
return {
  order = 52,
  summary = "Recover an environment from the marks on its views, and take them over",
  examples = { "vlroute state adopt", "vlroute state adopt dev --catalog old_published --yes" },
  arguments = { text.ENV },
  flags = { "catalogs", "yes", "wait" },
  run = require("vlroute").adopt,
  formats = {
    text = function(result, paint)
      if not result.actions[1] then
        return ("No view of %s is left to adopt.\n"):format(result.environment)
      end
      local summary = "\nAdopted %s. `vlroute apply` completes their records.\n"
      return text.actions(result.actions, paint) .. summary:format(wording.count(#result.actions, "view"))
    end,
  },
  preview = function(result, paint)
    return text.actions(result.actions, paint)
  end,
}
