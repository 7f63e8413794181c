local relations = require("vlroute.model.relations")
local status = require("vlroute.cli.status")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

---@param result {environment: string, drift: vlroute.Drift[]}
---@param paint vlroute.Paint
---@return string
local function as_text(result, paint)
  if not result.drift[1] then
    return ("The warehouse matches %s.\n"):format(result.environment)
  end
  local rows = tables.map(result.drift, function(found)
    return { found.status, relations.show(found.relation), found.detail:match("[^\n]*"), style = "bad" }
  end)
  return terminal.columns(rows, paint)
    .. "\n`vlroute apply` repairs those that are missing or bear this store's mark.\n"
end

---@type vlroute.Command
return {
  order = 42,
  summary = "Compare the warehouse with the stored environment",
  examples = { "vlroute drift", "vlroute drift prod --exit-code" },
  arguments = { text.ENV },
  flags = { "exit_code" },
  run = require("vlroute.api").drift,
  formats = { text = as_text },
  status = function(result, args)
    return status.of_difference(result.drift[1], args)
  end,
}
