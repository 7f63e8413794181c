-- Writes the completions for zsh.
local tables = require("vlroute.base.tables")

local SCRIPT = [[
#compdef vlroute
# Written from vlroute's own commands.

local -a choices
case " ${words[2,CURRENT-1]} " in
%s
esac
]]
-- What follows `--` is completed as a command line of its own.
local WRAPPED = [=[
  ' %s'*' -- '*)
    local dashes=${words[(i)--]}
    shift $dashes words && ((CURRENT -= dashes))
    _normal ;;
]=]
local ACTIONS = { file = "_files", folder = "_files -/" }

---@param text string
---@return string
local function quote(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

---@param value vlroute.DescribedValue
---@return string # a message and an action, for _arguments
local function completion(value)
  local choices, paths = value.choices[1] and "(" .. table.concat(value.choices, " ") .. ")", ACTIONS[value.takes]
  if choices and paths then
    return ('%s:_alternative "names:name:%s" "files:file:%s"'):format(value.label, choices, paths)
  end
  return value.label .. ":" .. (choices or paths or " ")
end

---@param flag vlroute.DescribedFlag
---@return string[]
local function flag_specs(flag)
  local rule = flag.repeats and "*" or "(" .. table.concat(flag.names, " ") .. ")"
  local help = "[" .. flag.help:gsub("[][:\\]", "\\%0") .. "]"
  return tables.map(flag.names, function(name)
    if not flag.value then
      return rule .. name .. help
    end
    local joint = name:find("^%-%-") and "=" or "+"
    return rule .. name .. joint .. help .. (flag.optional and "::" or ":") .. completion(flag.value)
  end)
end

---@param command vlroute.DescribedCommand
---@return string
local function branch(command)
  local specs, length = {}, command.group and 2 or 1
  for _, flag in ipairs(command.flags) do
    tables.extend(specs, flag_specs(flag))
  end
  for _, argument in ipairs(command.arguments) do
    specs[#specs + 1] = ((argument.count or ""):find("[*+]") and "*:" or ":") .. completion(argument.value)
  end
  local wrapped = command.wraps and WRAPPED:format(command.name) or ""
  return wrapped
    .. ("  ' %s '*)\n    shift %d words && ((CURRENT -= %d))\n    _arguments \\\n      %s ;;"):format(
      command.name,
      length,
      length,
      table.concat(tables.map(specs, quote), " \\\n      ")
    )
end

---@param pattern string
---@param items {word: string, summary: string}[]
---@return string
local function menu(pattern, items)
  local choices = tables.map(items, function(item)
    return quote(item.word .. ":" .. item.summary)
  end)
  return ("  '%s')\n    choices=(\n      %s\n    )\n    _describe command choices ;;"):format(
    pattern,
    table.concat(choices, "\n      ")
  )
end

---@param commands vlroute.DescribedCommand[]
---@param first_words table[]
---@return string
return function(commands, first_words)
  local branches = tables.extend({ menu("  ", first_words) }, tables.map(commands, branch))
  for _, first in ipairs(first_words) do
    if first.members then
      branches[#branches + 1] = menu(" " .. first.word .. " ", first.members)
    end
  end
  return SCRIPT:format(table.concat(branches, "\n"))
end
