-- The commands that there are, and the flags that each takes. The parser, the help and the completions all read this.
local FLAGS = require("vlroute.cli.flags")
local bundle = require("vlroute.native.bundle")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local registry = {}

---@alias vlroute.Printer fun(result: any, paint: vlroute.Paint): string

---One file in cli/commands. A file named a_b.lua is the command `a b`.
---@class vlroute.Command
---@field order number # its place in the help
---@field summary string
---@field examples string[]
---@field arguments {[1]: string, [2]: string, count: string?}[]? # each one's name and help; count as in argparse
---@field flags (string|vlroute.Flag)[]? # beyond the common ones: a name in cli/flags.lua, or a flag with a `name`
---@field passes_on boolean? # what follows its first argument, but for the common flags, comes as `rest`
---@field wraps string? # the help of another program's command line, which follows `--` and comes as `rest`
---@field run fun(options: table, args: table): any, integer? # the result, and the exit status unless that is 0
---@field text vlroute.Printer
---@field formats table<string, vlroute.Printer>? # any others; JSON comes free
---@field preview vlroute.Printer? # shown when it asks before a change

local COMMON =
  { "projects", "gateway", "config", "state", "policies", "sqlmesh_export", "dbt_manifest", "dbt_results", "no_cache" }
local PREFIX = "vlroute.cli.commands."

---@return table<string, string> # modules, by the words that name their commands
function registry.commands()
  local modules = {}
  for _, module in ipairs(bundle.modules(PREFIX)) do
    modules[module:sub(#PREFIX + 1):gsub("_", " ")] = module
  end
  return modules
end

---@param flag string|vlroute.Flag
---@return vlroute.Flag
local function named(flag)
  return type(flag) == "string" and tables.merge(FLAGS[flag], { name = flag }) or flag --[[@as vlroute.Flag]]
end

---@return vlroute.Flag[] # those that every command takes, but for --format
function registry.common_flags()
  return tables.map(COMMON, named)
end

---@param command vlroute.Command
---@return vlroute.Flag[] # each with its `name`
function registry.flags(command)
  local flags = tables.extend(tables.map(command.flags or {}, named), registry.common_flags())
  local formats = tables.keys(tables.merge(command.formats, { text = true, json = true }))
  local help = wording.series(formats, "or") .. " (default: text)"
  table.insert(flags, { "--format", help, name = "format", value = "FORMAT", choices = formats, cli_only = true })
  return flags
end

---@return string # what `vlroute --help` prints
function registry.overview()
  local modules = registry.commands()
  local names = tables.keys(modules)
  table.sort(names, function(a, b)
    return require(modules[a]).order < require(modules[b]).order
  end)
  local lines = tables.map(names, function(name)
    return ("  %-14s%s"):format(name, require(modules[name]).summary)
  end)
  return ([[
vlroute publishes a view of each SQLMesh or dbt model in a catalog for its readers, apart from the tables.

Usage: vlroute COMMAND [ENV] [-p DIR]... [OPTIONS]

Commands:
%s

Examples:
  vlroute routes                    where each model's table and view go
  vlroute plan -p sales -p finance  what an apply of two projects would do
  vlroute apply dev --yes           publish a development environment

`vlroute COMMAND --help` lists a command's options, and `vlroute --version` the version.
Exit status: 0 done, 1 error, 2 wrong usage, 3 differences found (--exit-code, run breaking).
The manual, with a glossary, is in docs/; once installed, in share/doc/vlroute.
]]):format(table.concat(lines, "\n"))
end

return registry
