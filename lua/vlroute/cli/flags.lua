-- The command line's flags. Each sets the API's option of the same name, unless it is `cli_only`.
local clock = require("vlroute.base.clock")

---@class vlroute.Flag
---@field [1] string # its names, as argparse takes them
---@field [2] string # its help
---@field name string? # its key in this table
---@field value string? # the name of its argument, if it takes one
---@field repeats boolean?
---@field optional boolean? # its argument may be left out
---@field choices string[]?
---@field convert (fun(text: string): any, string?)?
---@field cli_only boolean?

---@param text string
---@return integer?
---@return string?
local function duration(text)
  return clock.duration(text), ("%q is no duration; write it as 90s, 36h or 7d"):format(text)
end

---@param text string
---@return integer?
---@return string?
local function number(text)
  return text:find("^%d+$") and math.tointeger(tonumber(text)) or nil, ("%q is no apply's number"):format(text)
end

---@type table<string, vlroute.Flag>
return {
  projects = {
    "-p --project --paths",
    "A project's folder; repeat it to load several (default: .)",
    value = "DIR",
    repeats = true,
  },
  gateway = { "--gateway", "The gateway of models that name none", value = "NAME" },
  config = { "--config", "Read this in place of the first project's config.yaml", value = "FILE" },
  state = {
    "--state",
    "The folder in which vlroute records what it has published (default: state.folder, else .vlroute/state)",
    value = "DIR",
  },
  policies = {
    "--policies",
    "Policies on top of each project's own; repeat it to stack several",
    value = "DIR",
    repeats = true,
  },
  sqlmesh_export = { "--sqlmesh-export", "Take the tables from this export of SQLMesh's state", value = "FILE" },
  dbt_manifest = { "--dbt-manifest", "Take the tables from this manifest.json", value = "FILE" },
  dbt_results = {
    "--dbt-results",
    "Publish no new view of a model that failed in this run_results.json; repeat it for several runs",
    value = "FILE",
    repeats = true,
  },
  no_cache = { "--no-cache", "Read every file afresh, and keep no cache", cli_only = true },

  from_files = { "--from-files", "Read the model files, in place of SQLMesh's state or dbt's manifest" },
  yes = { "-y --yes", "Do not ask", cli_only = true },
  wait = {
    "--wait",
    "If another run holds the lock, wait for it: at most this long, or else for ever",
    value = "DURATION",
    optional = true,
  },
  exit_code = { "--exit-code", "Exit with 3 if there are differences", cli_only = true },
  out = { "-o --out", "Write it to this file", value = "FILE", cli_only = true }, -- in place of standard output
  plan = { "--plan", "Do exactly what this saved plan says, or refuse", value = "FILE", cli_only = true },
  inspect = { "--inspect", "Look at the warehouse too, and list the repairs that it needs" },
  include_unmodified = { "--include-unmodified", "Give a development environment views of all models" },
  remove_projects = { "--remove-project", "Remove a stored project that is not loaded", value = "NAME", repeats = true },
  allow_removals = { "--allow-removals", "Drop views even if models read them, or if that looks like a mistake" },
  keep_old = {
    "--keep-old",
    "Keep a moved view's old name this long; if nothing moves, extend old names, or end them with 0s",
    value = "DURATION",
    convert = duration,
  },
  renamed = {
    "--renamed",
    "Say that a model has a new name, where vlroute cannot tell",
    value = "OLD=NEW",
    repeats = true,
    convert = function(text)
      return text:match("^[^=]+=.+"), ("%q is no rename; write it as sales.old=sales.new"):format(text)
    end,
  },
  rebuild = { "--rebuild", "Make this model's table again, and its descendants'", value = "MODEL", repeats = true },
  take_over = { "--take-over", "Replace views that were made by hand and are in the way; their grants stay" },
  republish = { "--republish", "Publish every view again, changed or not" },
  to = { "--to", "The apply to go back to (default: the one before)", value = "NUMBER", convert = number },
  write = { "--write", "Also try all that an apply would do, in scratch schemas that are then dropped" },
  dry_run = { "--dry-run", "Only say what would be removed" },
  ignore_ttl = { "--ignore-ttl", "Drop unused tables now, and the history that needs them" },
  if_exists = { "--if-exists", "Succeed if there is no such environment" },
  forget = {
    "--forget",
    "Forget a gateway, catalog or other store that is gone for good",
    value = "NAME",
    repeats = true,
  },
  catalogs = { "--catalog", "Search this catalog too", value = "NAME", repeats = true },
}
