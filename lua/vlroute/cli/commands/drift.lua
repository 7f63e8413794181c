local relations = require("vlroute.relations")
local tables = require("vlroute.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 42,
  summary = "Compare the warehouse with the stored environment",
  examples = { "vlroute drift", "vlroute drift prod --exit-code" },
  arguments = { text.ENV },
  flags = { "exit_code" },
  run = require("vlroute").drift,
  formats = {
    text = function(result, paint)
      local rows = tables.map(result.drift, function(found)
        return { found.status, relations.show(found.relation), found.detail:match("[^\n]*"), style = "bad" }
      end)
      return rows[1]
          and terminal.columns(rows, paint) .. "\n`vlroute apply` repairs those that are missing or bear this store's mark.\n"
        or ("The warehouse matches %s.\n"):format(result.environment)
    end,
  },
  status = function(result, args)
    return args.exit_code and result.drift[1] and 3 or 0
  end,
}
