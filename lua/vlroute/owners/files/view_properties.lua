-- Reads what a SQLMesh model says about its view, from the SQL that its file and SQLMesh's state both have.
-- Each function that fills a model in marks a field as unknown if a macro or variable is left in it.
local inline_comments = require("vlroute.owners.files.inline_comments")
local models = require("vlroute.model.models")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")
local unknown = require("vlroute.model.unknown")

local view_properties = {}

---Says why a property is unknown, and what to do about it.
---@alias vlroute.Doubt fun(property: string, cause: string): vlroute.Problem

---@param text string
---@param dialect vlroute.Dialect
---@return string # why it is no plain value
function view_properties.cause(text, dialect)
  for _, token in ipairs(sql.tokens(text, dialect.syntax) or {}) do
    if token.has_variable then
      return token.text == "@python" and "it is computed in Python" or "it is computed by " .. token.text
    end
  end
  return "it is not written as names and strings"
end

---@param text string
---@param dialect vlroute.Dialect
---@return string? # if it is one name or string, and holds no variable
local function plain(text, dialect)
  local tokens = sql.tokens(text, dialect.syntax) or {}
  local token = #tokens == 1 and tokens[1]
  return token and token.type ~= "symbol" and not token.has_variable and token.value or nil
end

---@param text string
---@param dialect vlroute.Dialect
---@return [string, string][]? # the keys of `(key = value, …)`, and the values as written
local function pairs_of(text, dialect)
  local tokens, found = sql.tokens(text, dialect.syntax) or {}, {}
  if not (tokens[1] and tokens[1].text:find("^[(%[]")) then
    return nil
  end
  for i, span in ipairs((terms.split(tokens, 1))) do
    local at, key = span[1], tokens[span[1]].value
    while at + 2 < span[2] and not tokens[at].has_variable and tokens[at + 1].text == "." do
      at, key = at + 2, key .. "." .. tokens[at + 2].value
    end
    if at + 2 > span[2] or tokens[at].has_variable or tokens[at + 1].text ~= "=" then
      return nil
    end
    found[i] = { key, text:sub(tokens[at + 2].first, tokens[span[2]].last) }
  end
  return found
end

---@param term vlroute.Term
---@param dialect vlroute.Dialect
---@param principals string[]
---@return boolean # are they all plain?
local function add_principals(term, dialect, principals)
  if term.type ~= "list" then
    local principal = plain(term.text, dialect)
    principals[#principals + 1] = principal
    return principal ~= nil and term.text:upper() ~= "NULL"
  end
  for _, item in ipairs(term.items) do
    if not add_principals(item, dialect, principals) then
      return false
    end
  end
  return true
end

---@param model vlroute.DeclaredModel
---@param written string
---@param layer string? # grants_target_layer, as written
---@param dialect vlroute.Dialect
---@param doubt vlroute.Doubt
function view_properties.grants(model, written, layer, dialect, doubt)
  local target = plain(layer or "virtual", dialect)
  if layer and not target then
    return unknown.mark(model, "grants", doubt("grants_target_layer", view_properties.cause(layer, dialect)))
  elseif tostring(target):lower() == "physical" then
    return
  end
  local grants, entries = {}, pairs_of(written, dialect)
  for _, entry in ipairs(entries or {}) do
    local privilege = entry[1]:lower():match("^%s*(.-)%s*$"):gsub("^%+", "")
    grants[privilege] = grants[privilege] or tables.list()
    entries = add_principals(terms.parse(entry[2], dialect), dialect, grants[privilege]) and entries or nil
  end
  if not entries then
    unknown.mark(model, "grants", doubt("grants", view_properties.cause(written, dialect)))
  elseif table.concat(tables.join(table.unpack(tables.values(grants))), " "):find("@{", 1, true) then
    unknown.mark(model, "grants", doubt("grants", "SQLMesh puts no variable into a string that has no @ before it"))
  else
    model.grants = next(grants) and grants or models.NONE
  end
end

---@param model vlroute.DeclaredModel
---@param written string? # virtual_properties
---@param default string? # creatable_type of model_defaults, in SQL
---@param dialect vlroute.Dialect
---@param doubt vlroute.Doubt
---@param render (fun(text: string): string)? # puts variables in
function view_properties.secure(model, written, default, dialect, doubt, render)
  local entries, value = pairs_of(written or "()", dialect), default
  for _, entry in ipairs(entries or {}) do
    value = entry[1]:lower() == "creatable_type" and entry[2] or value
  end
  value = value and render and render(value) or value
  local creatable_type = entries and plain(value or "NULL", dialect)
  if creatable_type then
    model.secure = creatable_type:upper() == "SECURE" or nil
  else
    unknown.mark(
      model,
      "secure",
      doubt("virtual_properties", view_properties.cause(entries and value or written --[[@as string]], dialect))
    )
  end
end

---@param descriptions table<string, string>
---@return table<string, vlroute.DocumentedColumn>
function view_properties.columns(descriptions)
  local columns = {}
  for name, description in pairs(descriptions) do
    columns[name] = { description = description ~= "" and description or nil, tags = models.NONE, meta = models.NONE }
  end
  return next(columns) and columns or models.NONE
end

---@param model vlroute.DeclaredModel
---@param written string # column_descriptions
---@param declared table<string, true>? # the names in `columns`; SQLMesh drops the description of any other
---@param dialect vlroute.Dialect
---@param doubt vlroute.Doubt
function view_properties.described(model, written, declared, dialect, doubt)
  local entries, columns = pairs_of(written, dialect), {}
  if not entries then
    return unknown.mark(model, "columns", doubt("column_descriptions", view_properties.cause(written, dialect)))
  end
  for _, entry in ipairs(entries) do
    -- SQLMesh forgets whether the name was quoted, and takes it as quoted only if it must be.
    local name = dialect:fold(entry[1]:find("^[%a_][%w_]*$") and entry[1] or '"' .. entry[1] .. '"')
    local description = plain(entry[2], dialect)
    local column = { description = description ~= "" and description or nil, tags = models.NONE, meta = models.NONE }
    if not description then
      unknown.mark(column, "description", doubt("column_descriptions", view_properties.cause(entry[2], dialect)))
    end
    columns[name] = (not declared or declared[name]) and column or nil
  end
  model.columns = next(columns) and columns or models.NONE
end

---@param model vlroute.DeclaredModel
---@param text string
---@param scanned vlroute.ScannedFile
---@param dialect vlroute.Dialect
---@param doubt vlroute.Doubt
---@param render (fun(text: string): string)? # puts variables in
function view_properties.commented(model, text, scanned, dialect, doubt, render)
  local cause = scanned.has_jinja and "its query is a Jinja template" or scanned.fault
  if not cause and scanned.outputs then
    local comments, macro = inline_comments(text, scanned, dialect, render)
    model.columns, cause = view_properties.columns(comments or {}), macro and macro .. " names a column of its query"
  end
  if cause then
    unknown.mark(model, "columns", doubt("column_descriptions", cause))
  end
end

return view_properties
