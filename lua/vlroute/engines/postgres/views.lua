-- Publishing a view on PostgreSQL, with all that protected the one before it.
local blocks = require("vlroute.engines.postgres.blocks")
local standard = require("vlroute.engines.standard")
local tables = require("vlroute.base.tables")

---@class vlroute.PostgresProtections
---@field oid string # of the view that has them
---@field options string?
---@field labels {column: string?, provider: string, label: string}[]? # as extensions that mask columns use
---@field owner string? # if row policies are applied to it, and it is not the connection's role

local views = {}

local LABELS = [[SELECT objoid, attname, provider, label FROM pg_seclabel
  LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
  WHERE classoid = 'pg_class'::regclass AND objoid = ANY ('{%s}'::oid[]) ORDER BY objsubid, provider]]

local POLICED_OWNERS = [[SELECT DISTINCT v.oid, pg_get_userbyid(v.relowner) FROM pg_class t
  JOIN pg_depend ON (refclassid, refobjid, classid) = ('pg_class'::regclass, t.oid, 'pg_rewrite'::regclass)
  JOIN pg_rewrite r ON r.oid = objid JOIN pg_class v ON v.oid = ev_class
  WHERE t.relrowsecurity AND pg_get_userbyid(v.relowner) <> current_user AND v.oid = ANY ('{%s}'::oid[])]]

---@param engine vlroute.PostgresEngine
---@param found vlroute.Found[]
function views.add_protections(engine, found)
  local by_oid, unread = {}, {}
  for _, one in ipairs(found) do
    local listed = one.listed --[[@as vlroute.PostgresListed]]
    if listed.oid then -- an engine that extends this one may list in its own way
      by_oid[listed.oid], listed.joins_protections = listed, true
      listed.protections = listed.options and { oid = listed.oid, options = listed.options }
      unread[#unread + 1] = not listed.sql and listed.oid or nil
    end
  end
  if not next(by_oid) then
    return
  end
  ---@param oid string
  ---@return vlroute.PostgresProtections
  local function protections_of(oid)
    by_oid[oid].protections = by_oid[oid].protections or { oid = oid }
    return by_oid[oid].protections
  end
  local oids = table.concat(tables.keys(by_oid), ",")
  for _, row in ipairs(engine:query(LABELS:format(oids))) do
    tables.add_to(protections_of(row[1]), "labels", { column = row[2] or nil, provider = row[3], label = row[4] })
  end
  for _, row in ipairs(engine:query(POLICED_OWNERS:format(oids))) do
    protections_of(row[1]).owner = row[2]
  end
  engine:add_definitions(unread, by_oid)
end

---@param value string # an option's, in any of the ways that it can be spelled
---@return boolean
local function is_strictest(value)
  return value:lower():find("^'[ty1c]") ~= nil or value:lower() == "'on'"
end

---@param lists string[] # of options, as a listing has them
---@return string # a clause with the strictest value of each, after a space
local function with_options(lists)
  local options = {}
  for name, value in table.concat(lists, ", "):gmatch("([%w_]+)=('[^']*')") do
    options[name] = options[name] and is_strictest(options[name]) and options[name] or value
  end
  local texts = tables.map(tables.keys(options), function(name)
    return name .. "=" .. options[name]
  end)
  return texts[1] and (" WITH (%s)"):format(table.concat(texts, ", ")) or ""
end

---A view that is replaced can only gain columns, at its end. Only the server knows the type of a computed one.
---@param old vlroute.Column[]?
---@param new vlroute.ViewColumn[]?
---@return "yes"|"no"|"perhaps"
local function can_replace(old, new)
  local answer = "yes"
  for i, was in ipairs(new and old or {}) do
    local column = assert(new)[i]
    if not column or column.name ~= was.name or not column.sql and column.type ~= was.type then
      return "no"
    end
    answer = column.sql and "perhaps" or answer
  end
  return answer
end

---@param publication vlroute.Publication
---@param name string
---@return boolean
local function has_column(publication, name)
  for _, column in ipairs(publication.columns or {}) do
    if column.name == name then
      return true
    end
  end
  return not publication.columns
end

---@param engine vlroute.PostgresEngine
---@param publication vlroute.Publication
---@param protections vlroute.PostgresProtections # of the view that it moves from
---@return string[]
local function carry_over(engine, publication, protections)
  local view, statements = engine:name(publication.view), {}
  for _, label in ipairs(protections.labels or {}) do
    if not label.column or has_column(publication, label.column) then
      local on = label.column and ("COLUMN %s.%s"):format(view, engine:quote(label.column)) or "VIEW " .. view
      local provider, text = engine:quote(label.provider), engine:literal(label.label)
      table.insert(statements, ("SECURITY LABEL FOR %s ON %s IS %s"):format(provider, on, text))
    end
  end
  if protections.owner then
    table.insert(statements, ("ALTER VIEW %s OWNER TO %s"):format(view, engine:quote(protections.owner)))
  end
  return statements
end

---Replacing a view keeps its columns' comments, so those that are no longer wanted must be emptied.
---@param publication vlroute.Publication
---@return {name: string, comment: string}[]
local function column_comments(publication)
  local comments, is_set = tables.join(publication.column_comments or {}), {}
  for _, column in ipairs(comments) do
    is_set[column.name] = true
  end
  for _, old in ipairs(publication.existing and publication.existing.columns or {}) do
    if old.comment and not is_set[old.name] and has_column(publication, old.name) then
      table.insert(comments, { name = old.name, comment = "" })
    end
  end
  return comments
end

---@param engine vlroute.PostgresEngine
---@param publication vlroute.Publication
---@return string[]
function views.publish(engine, publication)
  local view, protections = publication.view, publication.protections or {}
  local existing = publication.existing or {} ---@type table
  local secure = publication.secure and "security_barrier='true'" or ""
  local options = with_options({ existing.options or "", protections.options or "", secure })
  local create = standard.create_view(engine, publication, options)
  local fits = can_replace(existing.columns, publication.columns)
  return tables.join(
    { fits == "yes" and create or blocks.recreate_view(engine:name(view), create, fits == "perhaps") },
    engine:comment(view, "view", publication.comment),
    engine:comment_columns(view, column_comments(publication)),
    protections.oid ~= existing.oid and carry_over(engine, publication, protections) or {}
  )
end

return views
