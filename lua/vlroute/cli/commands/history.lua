local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

---@param entry table
---@return string[]
local function row_of(entry)
  local changes = tables.map({ "added", "changed", "moved", "removed" }, function(kind)
    return entry[kind] > 0 and entry[kind] .. " " .. kind or nil
  end)
  return {
    entry.number .. (entry.can_roll_back_to and "" or " (expired)"),
    entry.at,
    entry.by,
    entry.to and "rollback to " .. entry.to or entry.command .. " " .. table.concat(entry.projects, ", "),
    changes[1] and table.concat(changes, ", ") or "none",
  }
end

---@type vlroute.Command
return {
  order = 32,
  summary = "List the applies that changed an environment",
  examples = { "vlroute history", "vlroute history dev" },
  arguments = { text.ENV },
  run = require("vlroute.api").history,
  text = function(result, paint)
    return terminal.columns(tables.map(result.history, row_of), paint, { "APPLY", "AT", "BY", "COMMAND", "MODELS" })
  end,
}
