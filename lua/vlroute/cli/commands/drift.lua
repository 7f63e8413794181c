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
  local apply = ("`vlroute apply%s`"):format(result.environment == "prod" and "" or " " .. result.environment)
  local advice = ("\n%s repairs all but those that are foreign or unmarked, which are not its own.\n"):format(apply)
  local ungranted = tables.filter(result.drift, function(found)
    return found.status == "ungranted"
  end)
  if ungranted[1] then
    advice = (#ungranted < #rows and advice or "\n")
      .. apply
      .. " gives the missing grants. If one was revoked on purpose, first stop asking for it.\n"
  end
  return terminal.columns(terminal.sorted(rows, 2), paint, { "STATUS", "VIEW", "DETAIL" }) .. advice
end

---@type vlroute.Command
return {
  order = 42,
  summary = "Find published views that are missing, broken or out of date",
  examples = { "vlroute drift", "vlroute drift prod --exit-code" },
  arguments = { text.ENV },
  flags = { "exit_code" },
  run = function(options, args)
    local result = require("vlroute.api").drift(options)
    return result, args.exit_code and result.drift[1] and status.DIFFERENT or status.DONE
  end,
  text = as_text,
}
