-- Reads a SQL model's file, and gives its query with the variables filled in.
local dialects = require("vlroute.model.dialects")
local problems = require("vlroute.base.problems")
local scanner = require("vlroute.native.sql")
local terms = require("vlroute.formats.terms")
local variables = require("vlroute.owners.files.variables")

local sql = {}

local HEADER_BYTES = 10000 -- as far as SQLMesh looks for a dialect

---One MODEL block or @model decorator, before blueprints and variables.
---@class vlroute.ModelFile: vlroute.ScannedFile
---@field properties table<string, any> # as written in SQL; a Python model's `blueprints` is a term
---@field lines table<string, integer>
---@field path string
---@field file string
---@field line integer?
---@field text string?
---@field dialect vlroute.Dialect
---@field default_kind string?
---@field obstacle string?
---@field computed table<string, true>? # the arguments of a Python model that could not be read, or only in part

---@param scanned vlroute.ScannedFile?
---@param dialect vlroute.Dialect
---@return vlroute.Dialect?
local function own_dialect(scanned, dialect)
  local written = scanned and scanned.properties and scanned.properties.dialect
  return written and dialects.find(terms.scalar(written, dialect))
end

---Finds the dialect of a block whose own quotes or comments hide it from the project's dialect.
---@param text string
---@return vlroute.Dialect?
local function hidden_dialect(text)
  local tried = {}
  for name in (text:lower():match("%f[%w_]dialect%f[^%w_](.*)") or ""):sub(1, HEADER_BYTES):gmatch("%w+") do
    local dialect = not tried[name] and dialects.find(name)
    local own = dialect and own_dialect(scanner.scan(text, dialect.syntax), dialect)
    if own and own.base == name then
      return own
    end
    tried[name] = true
  end
end

---@param text string
---@param path string # within the project
---@param display string # from the current directory
---@param dialect vlroute.Dialect # the project's
---@param scanned vlroute.ScannedFile? # in that dialect, if that has been done
---@return vlroute.ModelFile
function sql.read(text, path, display, dialect, scanned)
  local reason, line
  if not scanned then
    scanned, reason, line = scanner.scan(text, dialect.syntax)
  end
  local own = own_dialect(scanned, dialect)
  if not own and (not scanned or not scanned.properties or text:find("\\'", 1, true)) then
    own = hidden_dialect(text)
  end
  if own and own ~= dialect then
    dialect = dialects.within(own, dialect)
    scanned, reason, line = scanner.scan(text, dialect.syntax)
  end
  if not scanned then
    problems.raise({
      origin = { file = display, line = line },
      message = reason --[[@as string]],
      help = "write MODEL (name schema.table, kind FULL); with commas between its properties",
    })
  end
  local file = scanned --[[@as vlroute.ModelFile]]
  file.path, file.file, file.text, file.dialect = path, display, text, dialect
  if not file.properties then
    file.properties, file.lines = {}, {}
  end
  return file
end

---Visits texts in turn, each with its scan. Another thread scans the next ones meanwhile.
---@param count integer
---@param text_of fun(number: integer): string
---@param dialect vlroute.Dialect
---@param visit fun(number: integer, text: string, scanned: vlroute.ScannedFile?)
function sql.scan_each(count, text_of, dialect, visit)
  local one <close>, most = scanner.scanner(dialect.syntax)
  local other <close> = scanner.scanner(dialect.syntax)
  local ready, idle, texts = one, other, {}
  for before = -most, count - 1, most do -- each round starts on a run of texts, and visits the run before it
    local coming = {}
    for i = 1, math.min(most, count - before - most) do
      coming[i] = text_of(before + most + i)
    end
    idle:start(coming)
    for i, text in ipairs(texts) do
      visit(before + i, text, ready:take(i))
    end
    ready, idle, texts = idle, ready, coming
  end
end

---The comments above the MODEL block, without their markers.
---@param file vlroute.ModelFile
---@return string?
function sql.comment(file)
  local preamble = file.text:sub(1, file.preamble)
  local single = preamble:match("^%-%- ([^\n]*%S)\n$")
  if single then
    return single
  end
  local lines = {}
  for line in preamble:gsub("^{#(.-)#}", "%1"):gsub("/%*", ""):gsub("%*/", ""):gmatch("[^\n]+") do
    lines[#lines + 1] = line:match("^.*%S", line:match("^%s*%-*%s*()"))
  end
  return lines[1] and table.concat(lines, "\n")
end

---@class vlroute.Query
---@field digest string
---@field references string[]?
---@field obstacle string?
---@field text string? # only if variables were put in

---@param file vlroute.ModelFile
---@return string?
local function obstacle_of(file)
  if file.fault then
    return ("line %d: %s"):format(file.fault_line, file.fault)
  elseif file.has_jinja then
    return "its query is a Jinja template"
  elseif file.statements ~= 1 then
    return file.statements == 0 and "it has no query" or "it has statements before or after its query"
  end
end

---@param file vlroute.ModelFile
---@param scope table<string, any>
---@return vlroute.Query
function sql.query(file, scope)
  file.obstacle = file.obstacle or obstacle_of(file)
  if not file.has_variables then
    return file --[[@as vlroute.Query]]
  end
  local text, unresolved = variables.render(file.text:sub(file.first, file.last), file.dialect, scope)
  local rendered = scanner.scan(text, file.dialect.syntax) or file
  return {
    text = text,
    digest = rendered.digest,
    references = rendered.references,
    obstacle = file.obstacle
      or unresolved and ("it uses %s, which is a macro or a variable that the config does not set"):format(unresolved),
  }
end

return sql
