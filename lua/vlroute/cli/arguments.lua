-- Turns a command line into a command, its arguments and the API's options.
local FLAGS = require("vlroute.cli.flags")
local argparse = require("argparse")
local bundle = require("vlroute.native.bundle")
local clock = require("vlroute.clock")
local tables = require("vlroute.tables")
local wording = require("vlroute.wording")

local arguments = {}

---One file in cli/commands. A file named a_b.lua is the command `a b`.
---@class vlroute.Command
---@field order number # its place in the help
---@field summary string
---@field examples string[]
---@field arguments {[1]: string, [2]: string, count: string?}[]? # each one's name and help; count as in argparse
---@field flags (string|vlroute.Flag)[]? # beyond the common ones: a name in cli/flags.lua, or a flag with a `name`
---@field passes_on boolean? # what follows its first argument, but for the common flags, comes as `rest`
---@field run fun(options: table, args: table): any
---@field formats table<string, fun(result: any, paint: vlroute.Paint): string> # "text", and any others; JSON comes free
---@field preview (fun(result: any, paint: vlroute.Paint): string)? # shown when it asks before a change
---@field status (fun(result: any, args: table): integer)?

local COMMON = { "projects", "gateway", "config", "state", "policies", "sqlmesh_export", "dbt_manifest", "no_cache" }
local PREFIX = "vlroute.cli.commands."

---@type table<string, vlroute.Flag> # by each of their spellings
local common_flags = {}
for _, name in ipairs(COMMON) do
  for spelling in FLAGS[name][1]:gmatch("%S+") do
    common_flags[spelling] = FLAGS[name]
  end
end

---@param word string
---@return boolean
local function takes_value(word)
  return word == "--format" or (common_flags[word] or {}).value ~= nil
end

---@return table<string, string> # modules, by the words that name their commands
function arguments.commands()
  local modules = {}
  for _, module in ipairs(bundle.modules(PREFIX)) do
    modules[module:sub(#PREFIX + 1):gsub("_", " ")] = module
  end
  return modules
end

---@param command vlroute.Command
---@return vlroute.Flag[] # each with its `name`
function arguments.flags(command)
  return tables.map(tables.extend(tables.extend({}, command.flags or {}), COMMON), function(flag)
    return type(flag) == "string" and tables.merge(FLAGS[flag], { name = flag }) or flag
  end)
end

---@return string
function arguments.overview()
  local modules = arguments.commands()
  local names = tables.keys(modules)
  table.sort(names, function(a, b)
    return require(modules[a]).order < require(modules[b]).order
  end)
  local lines = tables.map(names, function(name)
    return ("  %-14s%s"):format(name, require(modules[name]).summary)
  end)
  return ([[
vlroute decides, records and publishes where each model of a SQLMesh or dbt project appears to its readers.

Usage: vlroute COMMAND [ENV] [-p DIR]... [OPTIONS]

Commands:
%s

Examples:
  vlroute routes                    where each model's table and view go
  vlroute plan -p sales -p finance  what an apply of two projects would do
  vlroute apply dev --yes           publish a development environment

`vlroute COMMAND --help` lists a command's options, and `vlroute --version` the version.
Exit status: 0 done, 1 error, 2 wrong usage, 3 differences found (with --exit-code).
]]):format(table.concat(lines, "\n"))
end

---@param name string
---@param command vlroute.Command
---@return table
local function make_parser(name, command)
  local examples = "Examples:\n  " .. table.concat(command.examples, "\n  ")
  local parser =
    argparse("vlroute " .. name, command.summary .. ".", examples):help_description_margin(30):usage_max_width(100)
  for _, argument in ipairs(command.arguments or {}) do
    parser:argument(argument[1], argument[2]):args(argument.count or 1):argname(argument[1]:upper())
  end
  for _, flag in ipairs(arguments.flags(command)) do
    local added = parser[flag.value and "option" or "flag"](parser, flag[1], flag[2]):target(flag.name)
    if flag.value then
      added:argname(flag.value):args(flag.optional and "?" or 1):count(flag.repeats and "*" or "?")
    end
    if flag.convert then
      added:convert(flag.convert)
    end
  end
  local formats = tables.keys(tables.merge(command.formats, { json = true }))
  parser:option("--format", wording.series(formats, "or") .. " (default: text)"):argname("FORMAT"):choices(formats)
  return parser
end

---Takes the command's name out of the words. Flags may come before it, as they do for SQLMesh.
---@param words string[]
---@return string? name
---@return string? stray # the word that stands where a command should
local function take_command(words)
  local modules, at = arguments.commands(), 1
  while words[at] and words[at]:find("^%-") do
    at = at + (takes_value(words[at]) and 2 or 1)
  end
  local name = words[at + 1] and modules[words[at] .. " " .. words[at + 1]] and words[at] .. " " .. words[at + 1]
    or words[at]
  if not modules[name] then
    return nil, name
  end
  for _ in name:gmatch("%S+") do
    table.remove(words, at)
  end
  return name
end

---@param stray string?
---@return string
local function no_command(stray)
  local modules, choices = arguments.commands(), {}
  for name in tables.sorted(modules) do
    choices[#choices + 1] = stray and name:sub(1, #stray + 1) == stray .. " " and "`" .. name .. "`" or nil
  end
  local meant = choices[1] and wording.series(choices, "or") or stray and wording.nearest(stray, modules)
  return (stray and ("there is no command %q"):format(stray) or "a command is missing")
    .. (meant and ("\nhelp: did you mean %s?"):format(meant) or "\nhelp: `vlroute --help` lists the commands")
end

---Parts the words of `run` into vlroute's and the script's. The common flags are vlroute's wherever they stand,
---and --format is the script's, as is all that follows `--`.
---@param words string[]
---@return string[] own
---@return string[] rest
local function part_words(words)
  local own, rest, formats, has_script, at = {}, {}, {}, false, 1
  while words[at] and not (has_script and words[at] == "--") do
    local word = words[at]
    local name = word:match("^(%-%-[^=]+)=") or word:match("^(%-p).") or word
    local count = takes_value(name) and name == word and 2 or 1
    local list = name == "--format" and formats or has_script and not common_flags[name] and rest or own
    table.move(words, at, at + count - 1, #list + 1, list)
    has_script, at = has_script or not word:find("^%-"), at + count
  end
  if not has_script then
    return tables.extend(own, formats), rest
  end
  return own, table.move(words, at + 1, #words, #tables.extend(rest, formats) + 1, rest)
end

---@param command vlroute.Command
---@param args table
---@return table? options
---@return string? fault
local function options_of(command, args)
  local options = { environment = args.env }
  for _, flag in ipairs(arguments.flags(command)) do
    options[flag.name] = not flag.cli_only and args[flag.name] or nil
  end
  if args.no_cache then
    options.cache = false
  end
  local patience = args.wait and args.wait[1]
  options.wait = args.wait and (patience and (tonumber(patience) or clock.duration(patience)) or math.huge)
  if patience and options.wait == math.huge then
    -- `apply --wait dev`: the word after --wait is the environment
    if args.env or not (command.arguments and command.arguments[1][1] == "env") then
      return nil, ("%q is no duration; write it as 90s or 10m"):format(patience)
    end
    options.environment = patience
  end
  return options
end

---@param given string[]
---@return vlroute.Command? command # nil for wrong usage
---@return table|string args # or what is wrong
---@return table? options
function arguments.parse(given)
  local words = table.move(given, 1, #given, 1, {})
  local name, stray = take_command(words)
  if not name then
    return nil, no_command(stray)
  end
  local command = require(arguments.commands()[name])
  local rest
  if command.passes_on then
    words, rest = part_words(words)
  end
  local ok, args = make_parser(name, command):pparse(words)
  local options, fault = nil, args
  if ok then
    args.rest = rest
    options, fault = options_of(command, args)
  end
  if not options then
    return nil, ("%s\nhelp: see `vlroute %s --help`"):format(fault, name)
  end
  return command, args, options
end

return arguments
