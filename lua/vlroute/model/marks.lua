-- The mark that makes a view or table vlroute's own: the last line of its comment.
-- Readers see a view's, so it is short, and has only digests of what it tells. state/README.md has the layout.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local notices = require("vlroute.model.notices")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local table_names = require("vlroute.model.table_names")
local tables = require("vlroute.base.tables")

local marks = {}

local PREFIX = "vlroute:"
local LONGEST_MARK = 80
local LONGEST_DESCRIPTION = 4000 -- characters; some engines limit comments

---How many digits each digest has.
local DIGITS = { view = 8, content = 5, columns = 5, project = 4, model = 6, version = 6, key = 3, environment = 4 }
local NO_COLUMNS = "-----"
local LETTERS = { vlroute = "v", sqlmesh = "s", dbt = "d" }
local OWNERS = { v = "vlroute", s = "sqlmesh", d = "dbt" }
local SHORT = "^(.+):([^:]+):(........)(.....)(.....)(....)(......)([vsdVSD])(%x*)%.(%d*)%.?(%d*)%.?(%x*)$"

---@class vlroute.Mark
---@field store string
---@field data_hash string? # this and `others` only on a table
---@field others string[]? # more stores that rely on it
---@field environment string? # this and the rest only on a published view. A long name is cut: see `is_for`
---@field view string # the start of the id under which it was published
---@field content string # the start of that hash
---@field columns string? # a digest of its source's columns, if it names any
---@field project string # a digest of the project's id
---@field model string # and of the model's
---@field key string? # and of its key among the model's views
---@field version string? # and of the version of its table, if vlroute built that
---@field built_by vlroute.OwnerName
---@field is_chosen boolean? # a policy chose its model's views
---@field revision integer? # of the record that it was published from
---@field edition integer?
---@field long table? # all of a mark in the long form, which is JSON

---@param field "project"|"model"|"key"|"version"|"environment"
---@param text string
---@return string
function marks.digest(field, text)
  return resolver.hash(text):sub(1, DIGITS[field])
end

---@param mark vlroute.Mark
---@param view {id: string}
---@return boolean # whether it was published under this name, and not through another name for its catalog
function marks.is_on(mark, view)
  return mark.view == view.id:sub(1, DIGITS.view)
end

---@param mark vlroute.Mark
---@param content string?
---@return boolean
function marks.has_content(mark, content)
  return content ~= nil and mark.content == content:sub(1, DIGITS.content)
end

---@param mark vlroute.Mark # a view's
---@param environment string
---@return boolean
function marks.is_for(mark, environment)
  local given = assert(mark.environment)
  return given == environment or given:match("~(%x+)$") == marks.digest("environment", environment)
end

---@param mark vlroute.Mark
---@param ids table<string, any>? # of projects
---@return string? # the one that published it
function marks.project_among(mark, ids)
  for id in tables.sorted(ids or {}) do
    if marks.digest("project", id) == mark.project then
      return id
    end
  end
end

---What the store calls a project that it knows only from marks.
---@param digest string
---@return string
function marks.unknown_project(digest)
  return "unknown-" .. digest
end

---@param list string[] # catalog, schema and name, as the long form has them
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
  return resolver.hash(texts):sub(1, DIGITS.columns)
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

---@param mark vlroute.Mark # with its environment's whole name
---@return string
local function short_line(mark)
  local letter, environment = LETTERS[mark.built_by], assert(mark.environment)
  local code = table.concat({
    mark.view:sub(1, DIGITS.view),
    mark.content:sub(1, DIGITS.content),
    mark.columns or NO_COLUMNS,
    mark.project,
    mark.model,
    mark.is_chosen and letter:upper() or letter,
    mark.version or "",
    "." .. (mark.revision or ""),
    (mark.edition or mark.key) and "." .. (mark.edition or "") or "",
    mark.key and "." .. mark.key or "",
  })
  local room = LONGEST_MARK - #PREFIX - #mark.store - #code - 2
  if #environment > room then
    local start = environment:match("^[%w_]*"):sub(1, math.max(room - DIGITS.environment - 1, 0))
    environment = start .. "~" .. marks.digest("environment", environment)
  end
  return ("%s%s:%s:%s"):format(PREFIX, mark.store, environment, code)
end

---A view's comment. A mark in the long form stays in it.
---@param description string?
---@param mark vlroute.Mark
---@return string
function marks.comment(description, mark)
  local long = mark.long and tables.merge(mark.long, { store = mark.store, view = mark.view })
  if long then
    long.revision = mark.revision
  end
  local line = long and PREFIX .. json.encode(long) or short_line(mark)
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
  return marks.comment(notices.describe(snapshot, view), {
    store = publisher.store,
    environment = publisher.environment,
    revision = publisher.revision,
    edition = snapshot.edition,
    view = view.id,
    content = assert(view.content),
    columns = marks.columns(columns),
    project = marks.digest("project", snapshot.project_id),
    model = marks.digest("model", snapshot.id),
    key = view.key and marks.digest("key", view.key),
    version = models.is_own(snapshot) and marks.digest("version", table_names.version(snapshot.table)) or nil,
    built_by = snapshot.built_by,
    is_chosen = snapshot.chosen_views ~= nil,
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

---@param body string
---@return vlroute.Mark?
local function read_short(body)
  local store, environment, view, content, columns, project, model, letter, version, revision, edition, key =
    body:match(SHORT)
  return store
    and {
      store = store,
      environment = environment,
      view = view,
      content = content,
      columns = columns ~= NO_COLUMNS and columns or nil,
      project = project,
      model = model,
      built_by = OWNERS[letter:lower()],
      is_chosen = not OWNERS[letter],
      version = version ~= "" and version or nil,
      revision = math.tointeger(tonumber(revision)),
      edition = math.tointeger(tonumber(edition)),
      key = key ~= "" and key or nil,
    }
end

---A mark in the long form may have been edited, so no field is trusted to be there.
---@param long table
---@return vlroute.Mark
local function read_long(long)
  ---@param field "model"|"table"
  local function relation(field)
    local list = type(long[field]) == "table" and long[field] or {}
    return marks.relation({ tostring(list[1]), tostring(list[2]), tostring(list[3]) })
  end
  return {
    long = long,
    store = long.store,
    environment = tostring(long.environment),
    view = tostring(long.view):sub(1, DIGITS.view),
    content = tostring(long.content):sub(1, DIGITS.content),
    columns = long.columns and tostring(long.columns):sub(1, DIGITS.columns),
    project = marks.digest("project", tostring(long.project)),
    model = marks.digest("model", relations.key(relation("model"))),
    version = marks.digest("version", table_names.version(relation("table"))),
    built_by = LETTERS[long.built_by] and long.built_by or "vlroute",
    revision = math.type(long.revision) == "integer" and long.revision or nil,
  }
end

---@param comment string?
---@return vlroute.Mark?
---@return string? description
function marks.read(comment)
  local start = comment and last_line(comment) or 1
  if not comment or comment:sub(start, start + #PREFIX - 1) ~= PREFIX then
    return nil
  end
  local body = comment:sub(start + #PREFIX)
  local mark = body:find("^{") and json.decode(body) or read_short(body)
  if mark and type(mark.store) == "string" then
    mark = body:find("^{") and mark.environment and read_long(mark) or mark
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
    return "unmarked", "a view that vlroute did not publish has this name"
  elseif mark.store ~= store_id then
    return "foreign", ("its comment says that another store, %s, published it"):format(mark.store)
  elseif not marks.is_for(mark, environment) then
    return "foreign", ("its comment says that it belongs to environment %s"):format(mark.environment)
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
