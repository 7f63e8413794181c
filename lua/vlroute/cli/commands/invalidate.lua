---@type vlroute.Command
return {
  order = 40,
  summary = "Expire a development environment",
  examples = { "vlroute invalidate dev && vlroute janitor dev --yes", "vlroute invalidate pr_7 --if-exists" },
  arguments = { { "env", "The environment" } },
  flags = { "if_exists", "yes", "wait" },
  run = require("vlroute.api").invalidate,
  text = function(result)
    if not result.expires_at then
      return ("There is no environment %s, so nothing has expired.\n"):format(result.environment)
    end
    return ("%s has expired; `vlroute janitor` removes its views.\n"):format(result.environment)
  end,
}
