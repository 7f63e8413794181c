-- Reads the command lines of SQLMesh and dbt, which follow the same rules.
local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

local command_line = {}

---What an owner knows about its own command, for `deploy`.
---@class vlroute.OwnersCommand
---@field read fun(command: string[]): vlroute.CommandChoices? # nil if the command is not seen to run this owner
---@field gateway (fun(project: vlroute.Project, options: vlroute.Options, command: string[]): string?)? # the one to select, where only the command tells
---@field watch fun(project: vlroute.Project, options: vlroute.Options, command: string[]): vlroute.AfterCommand? # called before the command runs, which it prevents by raising

---Called when the command has succeeded, with the project as it has been read again.
---@alias vlroute.AfterCommand fun(project: vlroute.Project, report: vlroute.Report)

---What a command line chooses that vlroute must choose too.
---@class vlroute.CommandChoices
---@field environment (string|false)? # false for the config's default
---@field projects string[]?
---@field gateway string?
---@field env table<string, string>? # the variables that stand for its other options

---@class vlroute.CommandLine
---@field arguments string[] # the subcommand, then the other words that are no options
---@field values table<string, string[]> # by the option's long name

---@param words string[]
---@param first integer
---@param options table<string, string>
---@return vlroute.CommandLine
local function parse(words, first, options)
  local line, at = { arguments = {}, values = {} }, first
  while words[at] do
    local word = words[at]
    local spelling, value = word:match("^(%-%-[^=]+)=(.*)")
    if not spelling then
      spelling, value = word:match("^(%-%a)(.+)")
    end
    local name = options[spelling or word]
    if name and not value then
      at = at + 1
      value = words[at]
    end
    if name and value then
      tables.add_to(line.values, name, value)
    elseif not word:find("^%-") then
      table.insert(line.arguments, word)
    end
    at = at + 1
  end
  return line
end

---Finds a program in a command, even behind a wrapper such as `uv run`, and reads what follows it.
---@param command string[]
---@param program string
---@param options table<string, string> # the long names of the options that take a value, by each spelling
---@return vlroute.CommandLine?
function command_line.read(command, program, options)
  for at, word in ipairs(command) do
    local line = fs.name(word) == program and parse(command, at + 1, options)
    -- In `uvx --from sqlmesh sqlmesh plan`, the first is a package.
    if line and line.arguments[1] and fs.name(line.arguments[1]) ~= program then
      return line
    end
  end
end

---@param line vlroute.CommandLine
---@param name string
---@return string? # of an option that is given twice, the last counts
function command_line.value(line, name)
  local values = line.values[name] or {}
  return values[#values]
end

---Asks each owner whether a command runs it.
---@param command string[]
---@return vlroute.CommandChoices # empty for a script
---@return vlroute.OwnerName?
function command_line.choices(command)
  for _, name in ipairs({ "sqlmesh", "dbt" }) do
    local choices = require(require("vlroute.owners." .. name).deploying).read(command)
    if choices then
      return choices, name
    end
  end
  return {}
end

return command_line
