-- What an engine does unless its own file says otherwise. docs/own-engine.md describes the interface.
local dialects = require("vlroute.model.dialects")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

---A table or view as the warehouse lists it.
---@class vlroute.Listed
---@field schema string
---@field name string
---@field type "table"|"view"
---@field comment string?
---@field sql string? # a view's definition, in whatever form the engine keeps it
---@field columns vlroute.Column[]? # in order, with their comments; from `list` if the engine `names_columns`
---@field protections table? # what `add_protections` found, in the engine's own form
---@field joins_protections true? # `publish` adds those that it is given to those that the view has
---@field unkeepable string? # why publishing it again would weaken it
---@field mark vlroute.Mark? # read from the comment; not the engine's to set

---@class vlroute.Found
---@field object vlroute.Object
---@field listed vlroute.Listed # what has its name

---@class vlroute.Listing
---@field schemas string[]
---@field objects vlroute.Listed[]

---Statements that change one object. The steps of one `run` do not depend on each other.
---@class vlroute.Step
---@field object vlroute.Object
---@field statements string[] # in order, each safe to repeat
---@field reads vlroute.Object[]? # what the statements refer to
---@field is_build boolean? # it runs a model's query, which may take long
---@field has_users_sql boolean? # a policy wrote some of its statements
---@field done true? # the engine sets this once the step is durable,
---@field error string? # or this if it failed

---The steps of one gateway.
---@class vlroute.Batch
---@field engine vlroute.Engine
---@field steps vlroute.Step[]

---@class vlroute.Seed
---@field columns {name: string, type: string?, inferred: "text"|"integer"|"float"|"boolean"|"date"|"timestamp"}[]
---@field rows (string|false)[][] # false is NULL

---One gateway's engine. Only `query`, `list`, `run` and the catalog calls may connect.
---@class vlroute.Engine: vlroute.EngineGrants
---@field gateway vlroute.Gateway
---@field facts vlroute.EngineFacts
---@field dialect vlroute.Dialect
---@field settings table<string, any> # its connection's
---@field connection string # its `identity()`
---@field unidentified vlroute.Problem? # why that identity cannot be trusted
---@field env table<string, string> # the environment's variables; set before it connects
---@field is_read_only boolean? # nothing will be changed; set before it connects
---@field probe (fun(self, view: vlroute.Object, reads: vlroute.Object): string?)? # why a view cannot be read
---@field lists_for_all_gateways boolean? # one call of `list_catalogs` takes the requests of all that have this engine
---@field run_side_by_side fun(batches: vlroute.Batch[], proceed: function)? # across gateways; `run` gets what it leaves
local Engine = tables.merge(require("vlroute.engines.standard_grants"))

---Does a view name its table's columns? Most engines break or hide a new column under `SELECT *`.
Engine.names_columns = true

---Does `publish` take its query from `view_query`? If not, it is given no view that hides anything.
Engine.shapes_views = true

---Does the database take COMMENT ON COLUMN for a view? If not, the standard `publish` leaves columns without comments.
Engine.comments_columns = false

---Does a table get its rows and its mark in one transaction? Then one without a mark is never vlroute's.
Engine.builds_atomically = false

---Schemas that a new catalog has, in lower case.
Engine.built_in_schemas = tables.words("main public default information_schema")

---For the columns of a seed that declares none.
Engine.types = {
  text = "VARCHAR",
  integer = "BIGINT",
  float = "DOUBLE",
  boolean = "BOOLEAN",
  date = "DATE",
  timestamp = "TIMESTAMP",
}

local ROWS_PER_INSERT, BYTES_PER_INSERT = 1000, 400000

---Tells this connection's warehouse from others, without a secret.
---@return string
function Engine:identity()
  local parts = tables.map(self.facts.identity, function(key)
    return tostring(self.settings[key] or "")
  end)
  return self.gateway.type .. ":" .. table.concat(parts, "/")
end

---Where a catalog is, for an engine on which one connection reaches several places.
---@param _catalog string?
---@param _beside vlroute.Object? # the table of the view that would go there
---@return string
function Engine:site(_catalog, _beside)
  return self.connection
end

---Does it depend on the current folder where an object's catalog is?
---@param _object vlroute.Object
---@return boolean
function Engine:is_relative(_object)
  return false
end

---@return string[] # the catalogs that this connection's settings name, beside its default one
function Engine:known_catalogs()
  return {}
end

---Can this connection read a catalog of another gateway's, as far as the config tells?
---@param _catalog string?
---@param holder vlroute.Engine? # nil if that gateway is not loaded
---@return boolean
---@return string? cure
function Engine:sees(_catalog, holder)
  return not holder
    or holder.facts.dialect == self.facts.dialect
      and (self.facts.catalogs == "many" or holder.connection == self.connection)
end

---@param name string
---@return string
function Engine:quote(name)
  return dialects.quote(self.dialect, name, self.facts.quote)
end

---@param text string
---@return string
function Engine:literal(text)
  return dialects.literal(self.dialect, text)
end

---@param relation {catalog: string?, schema: string?, name: string?}
---@return string
function Engine:name(relation)
  return (relation.catalog and self:quote(relation.catalog) .. "." or "")
    .. self:quote(relation.schema)
    .. (relation.name and "." .. self:quote(relation.name) or "")
end

---@param source vlroute.Relation
---@param columns vlroute.ViewColumn[]? # unknown in a plan's preview
---@return string
function Engine:select(source, columns)
  local names = tables.map(columns or {}, function(column)
    return column.sql or self:quote(column.name)
  end)
  return ("SELECT %s FROM %s"):format(names[1] and table.concat(names, ", ") or "*", self:name(source))
end

---@param schema vlroute.Container
---@param _beside vlroute.Object? # a table that views in it will read
---@return string[]
function Engine:create_schema(schema, _beside)
  return { "CREATE SCHEMA IF NOT EXISTS " .. self:name(schema) }
end

---@param schema vlroute.Container # it must fail unless the schema is empty
---@return string[]
function Engine:drop_schema(schema)
  return { ("DROP SCHEMA IF EXISTS %s RESTRICT"):format(self:name(schema)) }
end

---@param object vlroute.Relation
---@param type "table"|"view"
---@param comment string
---@return string[]
function Engine:comment(object, type, comment)
  return { ("COMMENT ON %s %s IS %s"):format(type:upper(), self:name(object), self:literal(comment)) }
end

---@param view vlroute.Relation
---@param comments {name: string, comment: string}[]?
---@return string[]
function Engine:comment_columns(view, comments)
  local statements = {}
  for i, column in ipairs(self.comments_columns and comments or {}) do
    local name = self:name(view) .. "." .. self:quote(column.name)
    statements[i] = ("COMMENT ON COLUMN %s IS %s"):format(name, self:literal(column.comment))
  end
  return statements
end

---@param object vlroute.Relation
---@param type "table"|"view"
---@return string[]
function Engine:drop(object, type)
  return { ("DROP %s IF EXISTS %s"):format(type:upper(), self:name(object)) }
end

---@class vlroute.Build
---@field table vlroute.Object
---@field type "table"|"view"
---@field query string?
---@field seed vlroute.Seed?
---@field comment string # its mark, which must not be there before all its rows are
---@field existing vlroute.Listed? # what it replaces; views on that must go on working

---@param seed vlroute.Seed
---@param target vlroute.Relation
---@return string[]
function Engine:inserts(seed, target)
  local statements, rows, bytes = {}, {}, 0
  for i, row in ipairs(seed.rows) do
    local cells = {}
    for j, column in ipairs(seed.columns) do
      local value = row[j] and self:literal(row[j]) or "NULL"
      cells[j] = ("CAST(%s AS %s)"):format(value, column.type or self.types[column.inferred])
    end
    rows[#rows + 1] = "(" .. table.concat(cells, ", ") .. ")"
    bytes = bytes + #rows[#rows]
    if #rows == ROWS_PER_INSERT or bytes > BYTES_PER_INSERT or i == #seed.rows then
      statements[#statements + 1] = ("INSERT INTO %s VALUES\n%s"):format(self:name(target), table.concat(rows, ",\n"))
      rows, bytes = {}, 0
    end
  end
  return statements
end

---Statements that make a build's table or view under the name `target`, with its rows but without its mark.
---@param verb "CREATE"|"CREATE OR REPLACE"
---@param build vlroute.Build
---@param target vlroute.Relation
---@return string[]
function Engine:create_unmarked(verb, build, target)
  local head, seed = ("%s %s %s "):format(verb, build.type:upper(), self:name(target)), build.seed
  if not seed then
    return { head .. "AS\n" .. build.query }
  end
  local columns = tables.map(seed.columns, function(column)
    return self:quote(column.name) .. " " .. (column.type or self.types[column.inferred])
  end)
  return tables.extend({ head .. "(" .. table.concat(columns, ", ") .. ")" }, self:inserts(seed, target))
end

---@param build vlroute.Build
---@return string[]
function Engine:build(build)
  local statements = self:create_unmarked("CREATE OR REPLACE", build, build.table)
  return tables.extend(statements, self:comment(build.table, build.type, build.comment))
end

---@class vlroute.ViewColumn: vlroute.Column
---@field sql string? # what stands for it in the SELECT, if a policy computes it. Then its type is not known, and is ""

---@class vlroute.Publication
---@field view vlroute.Object
---@field source vlroute.Object
---@field columns vlroute.ViewColumn[]? # the view's, if its query names them
---@field where string? # a condition in SQL, in parentheses
---@field column_comments {name: string, comment: string}[]? # in the view's order. Its other columns are to have none
---@field comment string # ends in its mark, without which the view must never be seen
---@field secure boolean? # only if the engine `has_secure_views`
---@field existing vlroute.Listed? # the view that it replaces, whose grants must survive. One that is taken over has no mark
---@field protections table? # of that view, or of the one that it moves from. It must have them from its first moment

---@param publication vlroute.Publication
---@return string # all of the view's SELECT
function Engine:view_query(publication)
  local query = self:select(publication.source, publication.columns)
  return publication.where and query .. " WHERE " .. publication.where or query
end

---@param publication vlroute.Publication
---@param clauses string # between the view's name and its query, each after a space
---@return string
function Engine:create_view(publication, clauses)
  return ("CREATE OR REPLACE VIEW %s%s AS %s"):format(
    self:name(publication.view),
    clauses,
    self:view_query(publication)
  )
end

---@param publication vlroute.Publication
---@return string[]
function Engine:publish(publication)
  local view = publication.view
  local statements = { Engine.create_view(self, publication, ""), self:comment(view, "view", publication.comment)[1] }
  return tables.extend(statements, self:comment_columns(view, publication.column_comments))
end

---Says why an apply cannot make this catalog, which does not exist; nil if `create_catalog` can.
---@param _catalog vlroute.Container
---@param _is_for_development boolean # it is an environment's own, by a catalog suffix
---@return string?
function Engine:cannot_create(_catalog, _is_for_development)
  return ("vlroute makes no catalogs on %s"):format(self.facts.title)
end

---@param _catalog vlroute.Container
function Engine:create_catalog(_catalog)
  self:refuse()
end

---Drops a catalog that `create_catalog` made and that lists nothing, if that is safe.
---@param _catalog vlroute.Container
---@return boolean dropped
function Engine:drop_catalog(_catalog)
  return self:refuse()
end

---Is a catalog that `list` does not find known to be gone, and not just hidden from this connection?
---@param _catalog vlroute.Object # any object that was in it
---@return boolean
function Engine:is_dropped(_catalog)
  return false
end

---Runs one statement, and raises a problem if it fails.
---@param _sql string
---@return vlroute.Rows
function Engine:query(_sql)
  return self:refuse()
end

---Hears of a catalog before `list` or `query` reads it. DuckDB attaches it, since its connection may not name it.
---@param _catalog vlroute.Object # any object in it
function Engine:will_list(_catalog) end

---Lists a catalog in bulk.
---@param _catalog vlroute.Object # any object in it
---@param _schemas string[]? # those whose objects are wanted; all of them if nil
---@param _is_brief boolean? # comments and views' texts may be left out
---@return vlroute.Listing? # nil if there is no such catalog
function Engine:list(_catalog, _schemas, _is_brief)
  return self:refuse()
end

---What `list` takes for one catalog, and what came of it.
---@class vlroute.ListingRequest
---@field engine vlroute.Engine # of the gateway that asks
---@field catalog vlroute.Object
---@field schemas string[]?
---@field is_brief boolean? # with `objects`, nobody looks at types either, so a view may pass for a table
---@field objects vlroute.Object[]? # the columns of any others may be left out; all are wanted if nil
---@field listing vlroute.Listing? # the engine sets this, unless there is no such catalog,
---@field fault vlroute.Problem? # or this if it failed

---Lists several catalogs. An engine that can do better than one `list` after another writes its own.
---@param requests vlroute.ListingRequest[]
function Engine:list_catalogs(requests)
  for _, request in ipairs(requests) do
    problems.try(self.will_list, self, request.catalog) -- a fault here comes again when the catalog is listed
  end
  for _, request in ipairs(requests) do
    request.listing, request.fault = problems.try(self.list, self, request.catalog, request.schemas, request.is_brief)
  end
end

---Gives `columns` to tables and views of one catalog. Only an engine whose `list` leaves them out has work here.
---@param _found vlroute.Found[]
---@param _are_all_needed boolean # if not, what has no column with a comment may be skipped
function Engine:add_columns(_found, _are_all_needed) end

---Gives `protections` or `unkeepable` to views of one catalog that are about to be replaced or moved, and `sql` to any
---that `list` left without.
---@param _found vlroute.Found[]
function Engine:add_protections(_found) end

---Runs steps in any order, setting `done` or `error` on each that it starts.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean # call it after each step, and start no more once it says false
function Engine:run(steps, proceed)
  for _, step in ipairs(steps) do
    local _, fault = problems.try(function()
      for _, statement in ipairs(step.statements) do
        self:query(statement)
      end
      step.done = true
    end)
    step.error = fault and fault.message
    if not proceed(step) then
      return
    end
  end
end

---Lets go of the connection, if there is one. The engine may be used again.
function Engine:close() end

---Raises an error for the user, with any secret taken out.
---@param message string
---@return any
function Engine:fail(message)
  problems.raise({ origin = self.gateway.origin, message = secrets.redact(self.facts.title .. ": " .. message) })
end

---@return any
function Engine:refuse()
  problems.raise({
    origin = self.gateway.origin,
    message = ("vlroute routes models on %s, but cannot connect to it"):format(self.facts.title),
    help = "docs/engines.md lists the engines that it can publish on, and says how to add one",
  })
end

return Engine
