-- A .env file, read as python-dotenv reads it.
local problems = require("vlroute.problems")

local dotenv = {}

local ESCAPES = { n = "\n", t = "\t", r = "\r", ['"'] = '"', ["'"] = "'", ["\\"] = "\\" }

---@param text string
---@param at integer # the opening quote
---@return string? value
---@return integer? after
local function quoted(text, at)
  local quote, position = text:sub(at, at), at + 1
  while true do
    local found = text:find("[\\" .. quote .. "]", position)
    if not found then
      return nil
    elseif text:sub(found, found) == quote then
      local escapes = quote == '"' and ESCAPES or { ["'"] = "'", ["\\"] = "\\" }
      return text:sub(at + 1, found - 1):gsub("\\(.)", escapes), found + 1
    end
    position = found + 2
  end
end

---Sets the file's variables in `env`, over what is there.
---@param text string
---@param file string
---@param env table<string, string>
---@param report vlroute.Report
function dotenv.load(text, file, env, report)
  local at = text:find("%S")
  while at do
    local name, start = text:match("^([^=#%s]+)[ \t]*=[ \t]*()", text:match("^export[ \t]+()", at) or at)
    local value, after
    if name and text:find("^['\"]", start) then
      value, after = quoted(text, start)
    elseif name then
      value = text:match("^[^\n]*", start):gsub("%f[%s]%s+#.*", ""):match("^(.*%S)") or ""
    end
    if value then
      env[name] = value:gsub("%${([^}:]*):?%-?([^}]*)}", function(other, default)
        return env[other] or default
      end)
    elseif not text:find("^#", at) and not text:find("^[%w_]+[ \t]*%f[\n%z]", at) then
      -- The line itself is not shown: it may hold a secret.
      local origin = { file = file, line = problems.line_at(text, at) }
      report:warn({ origin = origin, message = "this line is skipped", help = "write NAME=value, and close any quote" })
    end
    at = text:find("%S", text:find("\n", after or at, true) or #text + 1)
  end
end

return dotenv
