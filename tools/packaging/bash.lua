-- Writes the completions for bash.
local tables = require("vlroute.base.tables")

local SCRIPT = [=[
# Completions for vlroute, written from its own commands.

# _vlroute_offer KIND [WORD...]: offers the words, and paths if KIND is file, folder or program.
_vlroute_offer() {
  local current=${COMP_WORDS[COMP_CWORD]#=}
  mapfile -t COMPREPLY < <(
    compgen -W "${*:2}" -- "$current"
    [[ $1 != file ]] || compgen -f -- "$current"
    [[ $1 != folder ]] || compgen -d -- "$current"
    [[ $1 != program ]] || compgen -c -- "$current" | sort -u
  )
  [[ $1 == word ]] || compopt -o filenames 2>/dev/null
}

_vlroute() {
  local previous=${COMP_WORDS[COMP_CWORD - 1]} before=" ${COMP_WORDS[*]:1:COMP_CWORD-1} "
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ ${COMP_WORDS[COMP_CWORD]} != -* ]] || previous=-
  case $before in
%s
    "  ") _vlroute_offer word %s --help --version ;;
  esac
}

complete -F _vlroute vlroute
]=]

---@param value vlroute.DescribedValue?
---@return string
local function offer(value)
  local words = tables.extend({ "_vlroute_offer", value and value.takes or "word" }, value and value.choices or {})
  return table.concat(words, " ")
end

---@param command vlroute.DescribedCommand
---@return string
local function branch(command)
  local names, lines = {}, { ('    " %s "*)'):format(command.name), "      case $previous in" }
  for _, flag in ipairs(command.flags) do
    tables.extend(names, flag.names)
    if flag.value then
      lines[#lines + 1] = ("        %s) %s ;;"):format(table.concat(flag.names, " | "), offer(flag.value))
    end
  end
  local last = command.arguments[#command.arguments]
  lines[#lines + 1] = ("        -) _vlroute_offer word %s ;;"):format(table.concat(names, " "))
  lines[#lines + 1] = ("        *) %s ;;\n      esac ;;"):format(offer(last and last.value))
  if command.wraps then
    local wrapped =
      '    " %s -- " | " %s "*" -- ") _vlroute_offer program ;;\n    " %s"*" -- "*) _vlroute_offer file ;;'
    table.insert(lines, 1, wrapped:format(command.name, command.name, command.name))
  end
  return table.concat(lines, "\n")
end

---@param item {word: string}
---@return string
local function word_of(item)
  return item.word
end

---@param commands vlroute.DescribedCommand[]
---@param first_words table[]
---@return string
return function(commands, first_words)
  local branches = tables.map(commands, branch)
  for _, first in ipairs(first_words) do
    if first.members then
      local words = table.concat(tables.map(first.members, word_of), " ")
      branches[#branches + 1] = ('    " %s ") _vlroute_offer word %s ;;'):format(first.word, words)
    end
  end
  return SCRIPT:format(table.concat(branches, "\n"), table.concat(tables.map(first_words, word_of), " "))
end
