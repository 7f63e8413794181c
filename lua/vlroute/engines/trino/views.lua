-- Publishing a view on Trino, which keeps nothing of the one that it replaces.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

local views = {}

local OPTIONAL = " /* if the catalog allows */"

---How a connector, an access rule and an old Trino each say that a view's column cannot have a comment.
views.REFUSALS = tables.words("NOT_SUPPORTED PERMISSION_DENIED TABLE_NOT_FOUND")

---@param sql string
---@return boolean # a refusal of it is no failure
function views.is_optional(sql)
  return sql:sub(-#OPTIONAL) == OPTIONAL
end

---@param definition string # as SHOW CREATE VIEW gives it
---@return boolean
local function runs_as_invoker(definition)
  local head = definition:gsub("(['\"]).-%1", ""):match("^(.-)%sAS%s")
  return (head or ""):find("%sSECURITY INVOKER") ~= nil
end

---No table of Trino's tells whose rights a view runs with, so each view is asked.
---@param engine vlroute.TrinoEngine
---@param found vlroute.Found[]
function views.add_protections(engine, found)
  tasks.each(found, engine:width(), function(one)
    local rows, fault = problems.try(engine.query, engine, "SHOW CREATE VIEW " .. engine:name(one.object))
    if not fault then
      one.listed.protections = runs_as_invoker(rows[1][1]) and { is_invoker = true } or nil
      one.listed.sql = one.listed.sql or rows[1][1]
    elseif not fault.code or fault.is_outage or fault.is_interruption then
      problems.raise(fault)
    elseif fault.code ~= "TABLE_NOT_FOUND" then -- one that has gone since it was listed has nothing to keep
      one.listed.unkeepable = "Trino does not say whether it has SECURITY INVOKER: " .. fault.message
    end
  end)
end

---A view runs with its owner's rights, Trino's default, so its readers need none on the physical catalog.
---One that has been given its reader's rights keeps them.
---@param engine vlroute.TrinoEngine
---@param publication vlroute.Publication
---@return string[]
function views.publish(engine, publication)
  local view, existing = publication.view, publication.existing or {}
  local is_invoker = (publication.protections or {}).is_invoker or (existing.protections or {}).is_invoker
  local security = is_invoker and " SECURITY INVOKER" or nil
  local statements = engine:replace("VIEW", view, publication.comment, engine:view_query(publication), security)
  for _, statement in ipairs(engine:comment_columns(view, publication.column_comments)) do
    table.insert(statements, statement .. OPTIONAL)
  end
  return statements
end

return views
