-- What changes about one view, in words that a reviewer can judge. Every format shows these same words.
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local details = {}

---Any of its texts may hold a user's.
---@class vlroute.Detail
---@field says string
---@field value string? # the names, SQL or text that it speaks of
---@field was string? # what that replaces
---@field widens true? # readers may see more than they did

local NONE = {}

-- Characters that show nothing, and yet can break a line or turn its text round.
local UNSEEN = { "[\0-\8\11-\31\127]", "\194[\128-\159]", "\226\128[\168-\174]", "\226\129[\166-\169]" }

---@param character string
---@return string
local function spelled_out(character)
  return ("<U+%04X>"):format(utf8.codepoint(character))
end

---@param text string?
---@return string?
function details.legible(text)
  text = text and secrets.redact(text)
  if text and text:find("[^ -~]") then
    text = text:gsub("\r\n", "\n")
    for _, pattern in ipairs(UNSEEN) do
      text = text:gsub(pattern, spelled_out)
    end
  end
  return text
end

---@param says string
---@param value string?
---@param was string?
---@param widens any
---@return vlroute.Detail
function details.new(says, value, was, widens)
  local legible = details.legible
  return { says = assert(legible(says)), value = legible(value), was = legible(was), widens = widens and true or nil }
end

---@param list vlroute.Detail[]
---@param ... any # as for `details.new`
local function add(list, ...)
  list[#list + 1] = details.new(...)
end

---@param name string
---@return string # a shape means a column in every case of its name
local function folded(name)
  return resolver.fold(name, "lower")
end

---@param names string[]?
---@return string?
local function listed(names)
  return names and names[1] and table.concat(names, ", ")
end

---@param list vlroute.Detail[]
---@param before vlroute.ViewShape
---@param after vlroute.ViewShape
local function compare_columns(list, before, after)
  local was_shown, is_shown, shown, hidden, seen = view_shapes.shows(before), view_shapes.shows(after), {}, {}, {}
  for _, name in ipairs(tables.join(after.columns or after.hide or NONE, before.columns or before.hide or NONE)) do
    if not seen[folded(name)] and was_shown(name) ~= is_shown(name) then
      table.insert(is_shown(name) and shown or hidden, name)
    end
    seen[folded(name)] = true
  end
  if before.columns and not after.columns then
    add(list, "newly shows every column that it does not hide, and no longer just", listed(before.columns), nil, true)
    hidden = after.hide or NONE
  elseif shown[1] then
    add(list, "newly shows", listed(shown), nil, true)
  end
  if hidden[1] then
    add(list, "hides", listed(hidden))
  end
  if after.columns and not before.columns then
    add(list, "shows only", listed(after.columns))
  elseif after.columns and not (shown[1] or hidden[1] or tables.equal(before.columns, after.columns)) then
    add(list, "reorders its columns", listed(after.columns), listed(before.columns))
  end
end

---Nothing tells whether new SQL lets more through than the old did, so a change counts as if it does.
---@param list vlroute.Detail[]
---@param what string
---@param old string?
---@param new string?
---@param protects boolean?
local function compare_text(list, what, old, new, protects)
  if old ~= new then
    local verb = not old and "adds " or new and "changes " or "removes "
    add(list, verb .. what, new or old, new and old, old and protects)
  end
end

---@param list vlroute.Detail[]
---@param before vlroute.ViewShape
---@param after vlroute.ViewShape
local function compare_shapes(list, before, after)
  if before.is_lost or after.is_lost then
    add(list, "what it hid is not known, since it was recovered from its mark", nil, nil, not after.is_lost)
  end
  compare_columns(list, before, after)
  local is_shown = view_shapes.shows(after)
  for name in tables.sorted(tables.merge(before.replace, after.replace)) do
    compare_text(
      list,
      "the mask on " .. name,
      (before.replace or NONE)[name],
      (after.replace or NONE)[name],
      is_shown(name)
    )
  end
  compare_text(list, "the filter", before.where, after.where, true)
  if before.secure ~= after.secure then
    local says = after.secure == nil and "is secure only if its model is"
      or after.secure and "is secure"
      or "is not secure"
    add(list, says, nil, nil, before.secure or after.secure == false)
  end
  compare_text(list, "the description", before.description, after.description)
  local old, new = before.column_descriptions or NONE, after.column_descriptions or NONE
  for name in tables.sorted(tables.merge(old, new)) do
    compare_text(list, "the description of " .. name, old[name], new[name])
  end
end

---@param list vlroute.Detail[]
---@param form string # with a place for the privilege
---@param grants vlroute.GrantResult[]
local function add_grants(list, form, grants)
  local on_view, around = {}, {}
  for _, grant in ipairs(grants) do
    local says = form:format(grant.privilege)
    if grant.on then
      says = ("%s %s, on the %s"):format(says, grant.principal, grant.on.schema and "schema" or "catalog")
      tables.add_to(around, says, relations.show(grant.on --[[@as vlroute.Relation]]))
    else
      tables.add_to(on_view, says, grant.principal)
    end
  end
  for _, lines in ipairs({ on_view, around }) do
    for says, names in tables.sorted(lines) do
      add(list, says, listed(names))
    end
  end
end

---@param action vlroute.ActionResult
---@return vlroute.Detail[]
function details.of_action(action)
  local list = tables.list()
  if action.replaces then
    add(list, "replaces a view made by hand, which may have shown less", action.replaces.sql, nil, true)
    if action.replaces.comment then
      add(list, "replaces its comment", action.replaces.comment)
    end
  end
  if action.shape then
    compare_shapes(list, action.shape.before or NONE, action.shape.after or NONE)
  end
  if action.grants then
    add_grants(list, "grants %s to", action.grants.give)
    add_grants(list, "revokes %s from", action.grants.revoke)
  end
  return list
end

local FIELDS = { "columns", "hide", "replace", "where", "secure", "description", "column_descriptions" }
local WORDS = {
  columns = "shows only",
  hide = "hides",
  replace = "masks",
  where = "keeps rows where",
  description = "description",
  column_descriptions = "description of",
}

---A view as it stands.
---@param published vlroute.PublishedView|{replaced: vlroute.ReplacedResult?}
---@return vlroute.Detail[]
function details.of_view(published)
  local list, shape, replaced = tables.list(), published.shape, published.replaced
  if shape.is_lost then
    add(list, "what it hides is not known, since it was recovered from its mark")
  end
  for _, field in ipairs(FIELDS) do
    local value = shape[field]
    if type(value) == "boolean" then
      add(list, value and "is secure" or "is not secure")
    elseif type(value) == "string" or tables.is_list(value) then
      add(list, WORDS[field], listed(tables.one_or_many(value)))
    else
      for name, text in tables.sorted(value or NONE) do
        add(list, WORDS[field] .. " " .. name, text)
      end
    end
  end
  for privilege, principals in tables.sorted(published.grants or NONE) do
    add(list, ("grants %s to"):format(privilege), listed(principals))
  end
  if published.grants_error then
    add(list, "its grants are not known", published.grants_error)
  end
  if replaced then
    add(list, ("at %s it replaced"):format(replaced.at), replaced.sql)
  end
  return list
end

return details
