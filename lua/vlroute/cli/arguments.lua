-- Turns a command line into a command, its arguments and the API's options.
local FLAGS = require("vlroute.cli.flags")
local argparse = require("argparse")
local clock = require("vlroute.base.clock")
local registry = require("vlroute.cli.registry")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local arguments = {}

local ENVIRONMENT_HINT = "the environment is an argument, as in `vlroute plan dev`"

-- For flags that other tools have.
local HINTS = {
  ["--dry-run"] = "`vlroute plan` shows what an apply would do",
  ["--env"] = ENVIRONMENT_HINT,
  ["--environment"] = ENVIRONMENT_HINT,
  ["--version"] = "`vlroute --version` takes no command",
}

---@param flags table<any, vlroute.Flag>
---@return table<string, vlroute.Flag>
local function by_spelling(flags)
  local found = {}
  for _, flag in pairs(flags) do
    for spelling in flag[1]:gmatch("%S+") do
      found[spelling] = flag
    end
  end
  return found
end

---@param flags table<string, vlroute.Flag> # by spelling
---@param word string
---@return integer # how many words it takes up, with its value
local function span(flags, word)
  local flag = flags[word] or {}
  return (word == "--format" or flag.value and not flag.optional) and 2 or 1
end

---@param parser table
---@param flag vlroute.Flag
local function add_flag(parser, flag)
  if not flag.value then
    parser:flag(flag[1], flag[2]):target(flag.name)
    return
  end
  local function convert(text)
    if not text:find("%S") then -- which is what a shell makes of a variable that is not set
      return nil, ("%s is empty; is a variable not set?"):format(flag[1]:match("%-%-%S+"))
    elseif flag.convert then
      return flag.convert(text)
    end
    return text
  end
  local option = parser:option(flag[1], flag[2]):target(flag.name):argname(flag.value)
  option:args(flag.optional and "?" or 1):count(flag.repeats and "*" or "?")
  option({ convert = convert, choices = flag.choices, overwrite = false })
  -- In the help, argparse would give each spelling a line.
  function option._get_label_lines()
    return { flag[1]:gsub(" ", ", ") .. (flag.optional and " [%s]" or " %s"):format(flag.value) }
  end
end

---@param name string
---@param command vlroute.Command
---@return table
local function make_parser(name, command)
  local examples = "Examples:\n  " .. table.concat(command.examples, "\n  ")
  local parser =
    argparse("vlroute " .. name, command.summary .. ".", examples):help_description_margin(33):usage_max_width(100)
  for _, argument in ipairs(command.arguments or {}) do
    local label = argument[1]:upper()
    parser:argument(label, argument[2]):target(argument[1]):args(argument.count or 1):argname(label)
  end
  for _, flag in ipairs(registry.flags(command)) do
    add_flag(parser, flag)
  end
  if command.wraps then
    parser:usage(("Usage: vlroute %s [ENV] [OPTIONS] -- COMMAND..."):format(name))
    parser:description(("%s.\nCOMMAND: %s."):format(command.summary, command.wraps))
  end
  return parser
end

---Takes the command's name out of the words. Flags may come before it, as they do for SQLMesh.
---@param words string[]
---@return string? name
---@return string? stray # the word that stands where a command should
local function take_command(words)
  local modules, flags, at = registry.commands(), by_spelling(FLAGS), 1
  while words[at] and words[at]:find("^%-") do
    at = at + span(flags, words[at])
  end
  local first, second = words[at], words[at + 1]
  if second and modules[first .. " " .. second] then
    table.remove(words, at + 1)
    return table.remove(words, at) .. " " .. second
  elseif modules[first] then
    return table.remove(words, at)
  end
  return nil, first
end

---@param word string
---@return string[] # the commands that have it in their names, each in backticks
local function commands_with(word)
  return tables.map(tables.keys(registry.commands()), function(name)
    return tables.words(name)[word] and "`" .. name .. "`" or nil
  end)
end

---@param stray string?
---@return vlroute.Problem
local function no_command(stray)
  local help = "`vlroute --help` lists the commands"
  if not stray then
    return { message = "a command is missing", help = help }
  end
  local choices = commands_with(stray)
  local meant = choices[1] and wording.series(choices, "or") or wording.nearest(stray, registry.commands())
  if stray == "version" then
    meant = "`vlroute --version`"
  end
  return {
    message = ("there is no command %q"):format(stray),
    help = meant and ("did you mean %s?"):format(meant) or help,
  }
end

---Parts the words of `run` into vlroute's and the script's. The common flags are vlroute's wherever they stand,
---and --format is the script's, as is all that follows `--`.
---@param words string[]
---@return string[] own
---@return string[] rest
local function part_words(words)
  local common = by_spelling(registry.common_flags())
  local own, rest, formats = {}, {}, {}
  local has_script, at = false, 1
  while words[at] and not (has_script and words[at] == "--") do
    local word = words[at]
    local name = word:match("^(%-%-[^=]+)=") or word:match("^(%-p).") or word
    local list = own
    if name == "--format" then
      list = formats
    elseif has_script and not common[name] then
      list = rest
    end
    local after = at + span(common, word)
    table.move(words, at, after - 1, #list + 1, list)
    has_script = has_script or not word:find("^%-")
    at = after
  end
  tables.extend(has_script and rest or own, formats)
  return own, table.move(words, at + 1, #words, #rest + 1, rest)
end

---@param words string[]
---@return string[] own # those before the first `--`
---@return string[] rest # those after it
local function part_at_dashes(words)
  local at = 1
  while words[at] and words[at] ~= "--" do
    at = at + 1
  end
  return table.move(words, 1, at - 1, 1, {}), table.move(words, at + 1, #words, 1, {})
end

---Reads --wait. In `apply --wait dev` the word after it is the environment, unless it looks like a duration.
---@param command vlroute.Command
---@param args table
---@return number? seconds # nil if it makes no sense
local function take_wait(command, args)
  local word = args.wait[1]
  if not word then
    return math.huge
  end
  local seconds = tonumber(word) or clock.duration(word)
  if seconds then
    return seconds >= 0 and seconds or nil
  end
  local lacks_environment = not args.env and command.arguments and command.arguments[1][1] == "env"
  if lacks_environment and not word:find("^%-?[%d.]+%a*$") then
    args.env = word
    return math.huge
  end
end

---@param command vlroute.Command
---@param args table
---@return table options
local function options_of(command, args)
  local options = { environment = args.env }
  for _, flag in ipairs(registry.flags(command)) do
    if not flag.cli_only then
      options[flag.name] = args[flag.name]
    end
  end
  if not args.policies[2] then
    options.policies = args.policies[1]
  end
  if args.no_cache then
    options.cache = false
  end
  return options
end

---@param name string # the command's
---@param fault string
---@return vlroute.Problem
local function wrong_usage(name, fault)
  local hint = HINTS[fault:match("^unknown option '(.-)'")]
  return { message = fault, help = hint or ("see `vlroute %s --help`"):format(name) }
end

---@class vlroute.Invocation
---@field command vlroute.Command
---@field args table # as argparse gives them
---@field options table # for the API

---@param given string[]
---@return vlroute.Invocation?
---@return vlroute.Problem? wrong_usage
function arguments.parse(given)
  local words = tables.join(given)
  local name, stray = take_command(words)
  if not name then
    return nil, no_command(stray)
  end
  local command = require(registry.commands()[name])
  local rest
  if command.passes_on then
    words, rest = part_words(words)
  elseif command.wraps then
    words, rest = part_at_dashes(words)
    local has = tables.set(words)
    if (rest[1] or "") == "" and not has["--help"] and not has["-h"] then
      return nil, { message = "the command to run is missing", help = "put it after `--`: " .. command.examples[1] }
    end
  end
  local ok, args = make_parser(name, command):pparse(words)
  if not ok then
    return nil, wrong_usage(name, args)
  end
  local wait = args.wait and take_wait(command, args)
  if args.wait and not wait then
    return nil, wrong_usage(name, ("%q is no duration; write it as 90s or 10m"):format(args.wait[1]))
  end
  args.rest, args.wait = rest, wait
  return { command = command, args = args, options = options_of(command, args) }
end

---Is this a call for help that names no one command, as in `vlroute state --help`?
---@param given string[]
---@return boolean
function arguments.asks_for_overview(given)
  local has = tables.set(given)
  if not has["--help"] and not has["-h"] then
    return false
  end
  local name, stray = take_command(tables.join(given))
  return not name and (not stray or stray == "help" or commands_with(stray)[1] ~= nil)
end

return arguments
