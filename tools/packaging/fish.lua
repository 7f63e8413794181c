-- Writes the completions for fish.
local tables = require("vlroute.base.tables")

local START = [[
# Completions for vlroute, written from its own commands.

# Do the words before the cursor match this pattern?
function __vlroute_after
    set -l words (commandline -opc)
    string match -q -- $argv[1] "$words[2..-1] "
end

complete -c vlroute -f
complete -c vlroute -n "__vlroute_after ' '" -l version -d 'Show the version']]

---@param text string
---@return string
local function quote(text)
  return "'" .. text:gsub("['\\]", "\\%0") .. "'"
end

---@param pattern string
---@param options string
---@param help string?
---@return string
local function complete(pattern, options, help)
  local description = help and " -d " .. quote(help) or ""
  return ([[complete -c vlroute -n "__vlroute_after '%s'" %s%s]]):format(pattern, options, description)
end

---@param value vlroute.DescribedValue
---@return string
local function offer(value)
  if value.takes == "folder" then
    return "-f -a '(__fish_complete_directories)'"
  end
  return (value.takes and "-F -a " or "-f -a ") .. quote(table.concat(value.choices, " "))
end

---@param flag vlroute.DescribedFlag
---@return string
local function flag_options(flag)
  local options = tables.map(flag.names, function(name)
    return name:find("^%-%-") and "-l " .. name:sub(3) or "-s " .. name:sub(2)
  end)
  if flag.value and not flag.optional then
    options[#options + 1] = "-r " .. offer(flag.value)
  end
  return table.concat(options, " ")
end

---@param commands vlroute.DescribedCommand[]
---@param first_words table[]
---@return string
return function(commands, first_words)
  local lines = { START }
  for _, first in ipairs(first_words) do
    lines[#lines + 1] = complete(" ", "-a " .. first.word, first.summary)
    for _, member in ipairs(first.members or {}) do
      lines[#lines + 1] = complete(first.word .. " ", "-a " .. member.word, member.summary)
    end
  end
  for _, command in ipairs(commands) do
    local pattern, last = command.name .. " *", command.arguments[#command.arguments]
    if command.wraps then
      lines[#lines + 1] = complete(command.name .. "* -- ", "-a '(__fish_complete_command)'")
      lines[#lines + 1] = complete(command.name .. "* -- ?*", "-F")
    end
    if last then
      lines[#lines + 1] = complete(pattern, offer(last.value))
    end
    for _, flag in ipairs(command.flags) do
      lines[#lines + 1] = complete(pattern, flag_options(flag), flag.help)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end
