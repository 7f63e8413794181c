local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 31,
  summary = "List the stored routes of an environment",
  examples = { "vlroute show", "vlroute show dev --format json" },
  arguments = { text.ENV },
  run = require("vlroute.api").show,
  text = function(result, paint)
    if not result.revision then
      return "Nothing has been applied to prod.\n"
    end
    local footer = ("%s is %s; apply %d, at %s."):format(
      result.environment,
      result.status,
      result.revision,
      result.applied_at
    )
    return text.routes(result, paint) .. "\n" .. footer .. "\n"
  end,
}
