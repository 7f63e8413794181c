-- The mark that makes a view or table vlroute's own: the last line of its comment.
-- A view's mark also holds enough to recover its record, should the store be lost.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local marks = {}

local PREFIX = "vlroute:"
local LONGEST_DESCRIPTION = 4000 -- characters; some engines limit comments

---@class vlroute.Mark
---@field store string
---@field data_hash string
---@field others string[]? # on a table: more stores that rely on it
---@field environment string? # this and the rest only on a published view
---@field view string # the id under which it was published
---@field key string? # among its model's views
---@field content string
---@field revision integer? # of the record that it was published from
---@field edition integer?
---@field columns string? # a hash of the columns that it names
---@field model string[] # catalog, schema and name; "" for a part that it lacks
---@field table string[]
---@field source string[]?
---@field project string
---@field kind string
---@field gateway string
---@field route string?
---@field built_by vlroute.OwnerName?

---@param relation vlroute.Relation?
---@return string[]?
local function parts(relation)
  return relation and { relation.catalog or "", relation.schema or "", relation.name }
end

---@param list string[]
---@return vlroute.Relation
function marks.relation(list)
  return { catalog = list[1] ~= "" and list[1] or nil, schema = list[2] ~= "" and list[2] or nil, name = list[3] }
end

---@param columns vlroute.Column[]?
---@return string?
function marks.columns(columns)
  if not columns then
    return nil
  end
  local texts = tables.map(columns, function(column)
    return column.name .. " " .. column.type
  end)
  return resolver.hash(texts):sub(1, 12)
end

---@param stores string[] # ids of the stores that rely on the table, the latest to come first
---@param data_hash string
---@return string
function marks.for_table(stores, data_hash)
  local others = stores[2] and tables.slice(stores, 2, #stores)
  return PREFIX .. json.encode({ store = stores[1], others = others, data_hash = data_hash })
end

---@param mark vlroute.Mark # a table's
---@param except table<string, true>?
---@return string[] # ids of the stores that rely on it
function marks.stores(mark, except)
  return tables.filter(tables.join({ mark.store }, tables.is_list(mark.others) and mark.others or {}), function(id)
    return type(id) == "string" and not (except and except[id])
  end)
end

---@param description string?
---@param mark table
---@return string
function marks.comment(description, mark)
  local line = PREFIX .. json.encode(mark)
  if not description or description == "" then
    return line
  end
  local cut = #description > LONGEST_DESCRIPTION
    and utf8.len(description)
    and utf8.offset(description, LONGEST_DESCRIPTION + 1)
  return description:sub(1, cut and cut - 1 or -1):gsub("\0", "") .. "\n\n" .. line
end

---@param publisher {store: string, environment: string, revision: integer?}
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@param columns vlroute.Column[]?
---@return string
function marks.for_view(publisher, snapshot, view, columns)
  return marks.comment(snapshot.description or snapshot.comment, {
    store = publisher.store,
    environment = publisher.environment,
    revision = publisher.revision,
    edition = snapshot.edition,
    view = view.id,
    key = view.key,
    content = view.content,
    columns = marks.columns(columns),
    model = parts(snapshot),
    table = parts(snapshot.table),
    source = parts(snapshot.source),
    project = snapshot.project_id,
    kind = snapshot.kind,
    gateway = snapshot.gateway,
    route = snapshot.route ~= snapshot.catalog and snapshot.route or nil,
    built_by = not models.is_own(snapshot) and snapshot.built_by or nil,
    data_hash = snapshot.data_hash,
  })
end

---@param text string
---@return integer # where its last line starts
local function last_line(text)
  local start = 1
  while true do
    local newline = text:find("\n", start, true) -- far quicker than a pattern that backs up
    if not newline then
      return start
    end
    start = newline + 1
  end
end

---@param comment string?
---@return vlroute.Mark?
---@return string? description
function marks.read(comment)
  if not comment then
    return nil
  end
  local start = last_line(comment)
  local mark = comment:sub(start, start + #PREFIX - 1) == PREFIX and json.decode(comment:sub(start + #PREFIX))
  if type(mark) == "table" and type(mark.store) == "string" then
    return mark, start > 3 and comment:sub(1, start - 3) or nil
  end
end

---Says whose an object is, unless it is a view that this store published for this environment.
---@param listed vlroute.Listed
---@param store_id string?
---@param environment string
---@return ("foreign"|"unmarked")?
---@return string? detail
function marks.whose_else(listed, store_id, environment)
  local mark = listed.mark
  if listed.type ~= "view" then
    return "unmarked", "a table has this name"
  elseif not mark or not mark.environment then
    return "unmarked", "a view without vlroute's mark has this name"
  elseif mark.store ~= store_id then
    return "foreign", ("it bears the mark of another store, %s"):format(mark.store)
  elseif mark.environment ~= environment then
    return "foreign", ("it bears the mark of environment %s"):format(mark.environment)
  end
end

---The warning that an object is not touched, since it is not what vlroute made.
---@param object vlroute.Relation
---@param reason string?
---@return vlroute.Problem
function marks.left_alone(object, reason)
  return { severity = "warning", message = ("%s is left alone: %s"):format(relations.show(object), reason) }
end

return marks
