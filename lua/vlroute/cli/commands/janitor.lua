local status = require("vlroute.cli.status")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")
local wording = require("vlroute.base.wording")

---@param result table
---@param paint vlroute.Paint
---@return string
local function as_text(result, paint)
  if not result.actions[1] then
    return result.errors[1] and "Nothing was removed.\n" or "Nothing to remove.\n"
  end
  local summary = wording.count(#result.actions, "removal") .. (result.dry_run and " due." or " done.")
  return text.actions(result, paint) .. "\n" .. paint("title", summary) .. "\n"
end

---@type vlroute.Command
return {
  order = 41,
  summary = "Remove expired environments, old names and unused tables",
  examples = { "vlroute janitor --dry-run", "vlroute janitor --ignore-ttl --yes", "vlroute janitor pr_7 --yes" },
  arguments = { { "env", "Remove only this environment, if it has expired", count = "?" } },
  flags = { "dry_run", "ignore_ttl", "forget", "yes", "wait" },
  run = function(options)
    options.only = options.environment
    local result = require("vlroute.api").janitor(options)
    terminal.tell_all(result.errors)
    return result, status.of_failure(result.errors[1])
  end,
  text = as_text,
  preview = as_text,
}
