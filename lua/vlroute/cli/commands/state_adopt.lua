local text = require("vlroute.cli.text")
local wording = require("vlroute.base.wording")

---@type vlroute.Command
return {
  order = 52,
  summary = "Recover a lost store from the comments on the published views",
  examples = { "vlroute state adopt", "vlroute state adopt dev --catalog old_published --yes" },
  arguments = { { "env", "A development environment (default: prod, and all others that are found)", count = "?" } },
  flags = { "catalogs", "keep_old", "yes", "wait" },
  run = require("vlroute.api").adopt,
  text = function(result, paint)
    if not result.actions[1] then
      return "No view is left to adopt.\n"
    end
    local summary = "\nAdopted %s. `vlroute apply` completes their records.\n"
    return text.actions(result, paint) .. summary:format(wording.count(#result.actions, "view"))
  end,
  preview = text.actions,
}
