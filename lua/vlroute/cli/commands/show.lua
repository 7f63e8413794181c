local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 31,
  summary = "List what the last apply left published, and the old names that are kept",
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
    local kept = result.kept[1] and text.kept(result.kept, paint) .. "\n" or ""
    return text.routes(result, paint) .. "\n" .. kept .. footer .. "\n"
  end,
}
