local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 33,
  summary = "Go back to an earlier apply",
  examples = { "vlroute rollback", "vlroute rollback prod --to 12 --yes" },
  arguments = { text.ENV },
  flags = { "to", "yes", "wait", "allow_removals", "keep_old" },
  run = require("vlroute.api").rollback,
  text = text.applied,
  preview = text.plan,
}
