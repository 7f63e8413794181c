---@type vlroute.Command
return {
  order = 40,
  summary = "Expire a development environment",
  examples = { "vlroute invalidate dev && vlroute janitor --yes" },
  arguments = { { "env", "The environment" } },
  flags = { "yes", "wait" },
  run = require("vlroute.api").invalidate,
  text = function(result)
    return ("%s has expired; `vlroute janitor` removes its views.\n"):format(result.environment)
  end,
}
