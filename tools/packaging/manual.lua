-- Writes the man page.
local bundle = require("vlroute.native.bundle")
local tables = require("vlroute.base.tables")

local PAGE = [[
.TH VLROUTE 1 "" "vlroute %s" "User Commands"
.nh
.ad l
.SH NAME
vlroute \- publish the views of SQLMesh and dbt models where they belong
.SH SYNOPSIS
.B vlroute
.I COMMAND
.RI [ ENV ]
.RI [ OPTION ]...
.br
.B vlroute \-\-version
.SH DESCRIPTION
.B vlroute
decides, records and publishes where each model of a SQLMesh or dbt project appears to its readers.
A gateway's connection says where tables are stored, and its
.B virtual_layer_catalog
where their views are published.
.PP
Results go to standard output; progress and errors go to standard error.
What changes the warehouse asks first on a terminal, and needs
.B \-\-yes
elsewhere.
.SH OPTIONS
Every command takes these.
%s
.SH COMMANDS
%s
.SH ENVIRONMENT
.TP
.B VLROUTE_CACHE
The loader's cache (default: .vlroute/cache); empty for none.
.TP
.B VLROUTE_DEPLOY
Set by
.B vlroute deploy
for the command that it runs, so that a hook there leaves the apply to it.
.TP
.B VLROUTE_DUCKDB
The path of libduckdb.so.
It is not needed once
.B vlroute\-install\-duckdb
has run.
.TP
.B VLROUTE_NOW
Fixes the clock (ISO 8601).
.TP
.B VLROUTE_RUNTIME
A folder whose lua, policies and state run in place of those that are built in.
.TP
.B NO_COLOR
Switches colour off.
.SH EXIT STATUS
0 done, 1 error, 2 wrong usage, 3 differences found (with
.BR \-\-exit\-code ).
.SH SEE ALSO
The manual is in share/doc/vlroute, and the examples and bundled policies are in share/vlroute,
under the prefix that vlroute is installed in.
]]

local ESCAPES = { ["\\"] = "\\e", ["-"] = "\\-", ["`"] = "\\(ga", ['"'] = "\\(dq" }

---@param text string
---@return string
local function roff(text)
  return (text:gsub('[-\\`"]', ESCAPES):gsub("^[.']", "\\&%0"))
end

---@param flag vlroute.DescribedFlag
---@return string
local function flag_entry(flag)
  local value = flag.value and (flag.optional and " [\\fI%s\\fR]" or " \\fI%s\\fR"):format(flag.value.label)
  return (".TP\n\\fB%s\\fR%s\n%s."):format(roff(table.concat(flag.names, ", ")), value or "", roff(flag.help))
end

---@param command vlroute.DescribedCommand
---@param common table<string, true> # the entries of flags that all commands take
---@return string
local function command_section(command, common)
  local usage, lines = { "vlroute", command.name }, { roff(command.summary) .. "." }
  for _, argument in ipairs(command.arguments) do
    local form = ({ ["?"] = "[%s]", ["*"] = "[%s]...", ["+"] = "%s..." })[argument.count] or "%s"
    usage[#usage + 1] = form:format(argument.value.label)
    lines[#lines + 1] = (".TP\n.I %s\n%s."):format(argument.value.label, roff(argument.help))
  end
  if command.wraps then
    usage[#usage + 1] = roff("-- COMMAND...")
    lines[#lines + 1] = (".TP\n.I COMMAND\n%s."):format(roff(command.wraps))
  end
  for _, entry in ipairs(tables.map(command.flags, flag_entry)) do
    if not common[entry] then
      lines[#lines + 1] = entry
    end
  end
  local examples = table.concat(tables.map(command.examples, roff), "\n")
  return (".SS %s\n%s\n.PP\nExamples:\n.RS 4\n.EX\n%s\n.EE\n.RE"):format(
    table.concat(usage, " "),
    table.concat(lines, "\n"),
    examples
  )
end

---@param commands vlroute.DescribedCommand[]
---@return string
return function(commands)
  local counts = {}
  for _, command in ipairs(commands) do
    for _, entry in ipairs(tables.map(command.flags, flag_entry)) do
      counts[entry] = (counts[entry] or 0) + 1
    end
  end
  local common = tables.filter(tables.map(commands[1].flags, flag_entry), function(entry)
    return counts[entry] == #commands
  end)
  local sections = tables.map(commands, function(command)
    return command_section(command, tables.set(common))
  end)
  return PAGE:format(bundle.version, table.concat(common, "\n"), table.concat(sections, "\n"))
end
