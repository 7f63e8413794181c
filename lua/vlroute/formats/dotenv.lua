-- A .env file, read as python-dotenv reads it.
local limits = require("vlroute.base.limits")
local line_counter = require("vlroute.formats.lines")
local problems = require("vlroute.base.problems")

local dotenv = {}

-- By the kind of quote.
local ESCAPES = {
  ['"'] = { n = "\n", t = "\t", r = "\r", ['"'] = '"', ["'"] = "'", ["\\"] = "\\" },
  ["'"] = { ["'"] = "'", ["\\"] = "\\" },
}

---@param text string
---@param at integer # the opening quote
---@return string? value
---@return integer? after
local function quoted(text, at)
  local quote = text:sub(at, at)
  local marks = text:gmatch("()(\\?[\\" .. quote .. "])", at + 1) --[[@as fun(): integer, string]]
  for position, mark in marks do
    if mark == quote then
      return text:sub(at + 1, position - 1):gsub("\\(.)", ESCAPES[quote]), position + 1
    end
  end
end

---@param text string
---@param at integer # where a line's first word starts
---@return string? name
---@return string? value
---@return integer? after # where the value has been read up to
local function assignment(text, at)
  local name, start = text:match("^([^=#%s]+)[ \t]*=[ \t]*()", text:match("^export[ \t]+()", at) or at)
  if not name then
    return nil
  elseif text:find("^['\"]", start) then
    return name, quoted(text, start)
  end
  local value = text:match("^[^\n]*", start)
  return name, value:sub(1, value:find("%s#") or -1):match("^.*%S") or ""
end

---Puts in the values of ${NAME} and ${NAME:-default}.
---@param value string
---@param env table<string, string>
---@param room integer
---@return string? # nil if they come to more than `room` bytes
local function expand(value, env, room)
  local expanded = value:gsub("%${([^${}]*)}", function(reference)
    local name, default = reference:match("^([^:]*):?%-?(.*)$")
    local found = env[name] or default
    room = room - #found
    return room < 0 and "" or found
  end)
  return room >= 0 and expanded or nil
end

---Sets the file's variables in `env`, over what is there.
---@param text string
---@param file string
---@param env table<string, string>
---@param report vlroute.Report
---@param kept table<string, string>? # variables that stay as they are
function dotenv.load(text, file, env, report, kept)
  local line_at = line_counter(text)
  local room = limits.file_bytes
  local at = text:find("%S")
  while at do
    local origin = { file = file, line = line_at(at) }
    local name, value, after = assignment(text, at)
    if name and value then
      env[name] = kept and kept[name]
        or expand(value, env, room)
        or problems.raise({
          origin = origin,
          message = ("the values come to more than %d MiB"):format(limits.file_bytes >> 20),
          help = "look for variables that repeat each other",
        })
      room = room - #env[name]
    elseif not text:find("^#", at) and not text:find("^[%w_]+[ \t]*%f[\n%z]", at) then
      -- The line itself is not shown: it may hold a secret.
      report:warn({ origin = origin, message = "this line is skipped", help = "write NAME=value, and close any quote" })
    end
    at = text:find("%S", text:find("\n", after or at, true) or #text + 1)
  end
end

return dotenv
