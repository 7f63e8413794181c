-- vlroute run generate.lua WRITER FILE: has WRITER.lua describe the program's own commands, in FILE.
local bundle = require("vlroute.native.bundle")
local fs = require("vlroute.base.fs")
local registry = require("vlroute.cli.registry")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@class vlroute.DescribedValue
---@field label string # such as FILE
---@field takes ("file"|"folder")?
---@field choices string[]

---@class vlroute.DescribedFlag
---@field names string[]
---@field help string
---@field value vlroute.DescribedValue?
---@field repeats boolean?
---@field optional boolean? # its value may be left out

---@class vlroute.DescribedCommand
---@field name string # one word or two
---@field group string? # the first of two words
---@field word string # the last word
---@field summary string
---@field examples string[]
---@field arguments {value: vlroute.DescribedValue, help: string, count: string?}[]
---@field flags vlroute.DescribedFlag[]
---@field wraps string? # the help of another program's command line, which follows `--`

local TAKES = { DIR = "folder", FILE = "file", SCRIPT = "file", PATH = "file" }
local CHOICES = { ENV = { "prod" }, SCRIPT = tables.map(bundle.list("lua/scripts/"), fs.stem) }

---@param label string
---@param choices string[]?
---@return vlroute.DescribedValue
local function describe_value(label, choices)
  return { label = label, takes = TAKES[label], choices = choices or CHOICES[label] or {} }
end

---@param flag vlroute.Flag
---@return vlroute.DescribedFlag
local function describe_flag(flag)
  local names = {}
  for name in flag[1]:gmatch("%S+") do
    names[#names + 1] = name
  end
  local value = flag.value and describe_value(flag.value, flag.choices)
  return { names = names, help = flag[2], value = value, repeats = flag.repeats, optional = flag.optional }
end

---@param name string
---@param command vlroute.Command
---@return vlroute.DescribedCommand
local function describe(name, command)
  local flags = tables.map(registry.flags(command), describe_flag)
  table.insert(flags, { names = { "-h", "--help" }, help = "Show the command's help" })
  return {
    name = name,
    group = name:match("^(%S+) "),
    word = name:match("%S+$"),
    order = command.order,
    summary = command.summary,
    examples = command.examples,
    arguments = tables.map(command.arguments or {}, function(argument)
      return { value = describe_value(argument[1]:upper()), help = argument[2], count = argument.count }
    end),
    flags = flags,
    wraps = command.wraps,
  }
end

---What may come first on a command line: a command, or a word that several start with.
---@param commands vlroute.DescribedCommand[]
---@return {word: string, summary: string, members: vlroute.DescribedCommand[]?}[]
local function first_words(commands)
  local groups = tables.group(commands, function(command)
    return command.group or command.word
  end)
  return tables.map(groups, function(members)
    local words = tables.map(members, function(member)
      return member.word
    end)
    local group = members[1].group
    return group and { word = group, summary = wording.series(words, "or"), members = members } or members[1]
  end)
end

local commands = {}
for name, module in pairs(registry.commands()) do
  commands[#commands + 1] = describe(name, require(module))
end
table.sort(commands, function(a, b)
  return a.order < b.order or a.order == b.order and a.name < b.name
end)

local writer, file = ...
assert(fs.make_folder(fs.folder(file)))
fs.write(file, dofile(fs.join(fs.folder(arg[0]), writer .. ".lua"))(commands, first_words(commands)))
