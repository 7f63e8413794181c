-- One test's empty warehouse, on any engine, with a sandbox in which to run the program against it.
--
-- Each file in harnesses/ returns a table that stands for one engine:
--
--   title            its name in the specs' names
--   unavailable      why it cannot run here, or nil
--   server           the one of .ci/servers that it uses; its specs are tagged with that, and run one at a time
--   is_slow          its lifecycle specs are tagged #slow
--   has_one_catalog  every role is the same catalog, so routes cannot move
--   odd              the awkward characters that its tables and columns may have in their names
--   odd_in_schema    and its schemas; `odd` by default
--   catalogs         names by role, for those that are not called as their role is: see Site.ROLES
--   open(site)       readies catalogs that hold no schema of a test's; it may set variables in `site.box.env`
--   connection(site, catalog)   a connection's settings, with this default catalog; it must see all the others
--   close(site)      optional: undoes `open`
--   principals(site) two that can be granted to, with awkward names; only an engine that has grants has this
--   reader(site, name)   likewise: a principal with no rights, and the settings with which it signs in, if it can
--   nobody           a principal that the engine knows not to exist, if it can tell
--   with_grants      another harness, if the catalogs of this one hold no grants
--   asked_of_each    what costs a query for each view, of "comments", "columns", "protections" and "grants"
--   sender(site)     optional: a table, and the key of its function that sends each query
--   is_live          it is a real service, whose catalogs hold other things too: see live.lua
local Projects = require("vlroute.api.projects")
local Sandbox = require("spec.support.sandbox")
local checked = require("vlroute.api.options")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local Site = {}
Site.__index = Site

Site.ROLES = { "a_physical", "a_published", "b_physical", "b_published", "spare" }

-- Within a describe: a fresh site for each test. Gives nothing, and names the specs as skipped, if there can be none.
function Site.each(harness)
  local busted = require("busted")
  if harness.unavailable then
    busted.pending("(all): " .. harness.unavailable, function() end)
    return nil
  end
  local site = setmetatable({ harness = harness, box = setmetatable({}, Sandbox) }, Site)
  busted.before_each(function()
    site.box:reset()
    site.own_engine, site.prefix = nil, ""
    harness.open(site)
  end)
  busted.after_each(function()
    local _ <close> = site.box
    if site.own_engine then
      site.own_engine:close()
    end
    if harness.close then
      harness.close(site)
    end
  end)
  return site
end

-- Describes the same specs on every engine. Unless they are quick, they are tagged slow where the engine is.
-- With `prefers_grants` they get catalogs that hold grants; with `needs_grants` too, and other engines are left out.
-- With `runs_live` they run on the real services too. Such specs name every schema through `schema`, `find` or `write`.
function Site.on_every_engine(title, specs, options)
  options = options or {}
  local harnesses = tables.map(fs.list("spec/engines/harnesses"), function(file)
    return require("spec.engines.harnesses." .. fs.stem(file))
  end)
  for _, harness in ipairs(tables.join(harnesses, options.runs_live and require("spec.engines.live").harnesses or {})) do
    harness = (options.needs_grants or options.prefers_grants) and harness.with_grants or harness
    local is_slow = harness.is_slow and not options.is_quick
    local tags = (harness.server and " #" .. harness.server or "") .. (is_slow and " #slow" or "")
    require("busted").describe(title .. " on " .. harness.title .. tags, function()
      local site = (harness.principals or not options.needs_grants) and Site.each(harness)
      if site then
        specs(site)
      end
    end)
  end
end

-- A role's catalog, as a user would write it.
function Site:catalog(role)
  return (self.harness.catalogs or {})[role] or role
end

function Site:connection(role)
  return self.harness.connection(self, self:catalog(role))
end

-- An engine in this process, with any connection.
function Site:other_engine(connection)
  local config = { gateways = { own = { connection = connection } } }
  config.model_defaults = { dialect = require("vlroute.model.engine_facts")[connection.type].dialect }
  self.box:write({ [".own/config.yaml"] = json.encode(config) })
  local own = Projects.read_config(checked({ projects = { self.box:file(".own") }, env = self.box.env }))
  local engine = engines.of(own.gateways.own)
  engine.env = own.env
  return engine
end

-- The site's own engine. Close it before the program runs.
function Site:engine()
  self.own_engine = self.own_engine or self:other_engine(self:connection("a_physical"))
  return self.own_engine
end

-- A name as the engine keeps it when it is written without quotes.
function Site:fold(name)
  return dialects.fold(self:engine().dialect, name)
end

-- The test's own schema of this name. On a real service that has a prefix, which no other schema has.
function Site:schema(name)
  return self:fold(self.prefix .. name)
end

-- Writes files in which <NAME> stands for such a schema.
function Site:write(files)
  for path, text in pairs(files) do
    self.box:write({ [path] = text:gsub("<(%l+)>", self.prefix .. "%1") })
  end
end

-- A name or a path in lower case, and without that prefix.
function Site:plain(text)
  return (text:lower():gsub(self.prefix, ""))
end

-- An object, a schema or a catalog, by its exact names.
function Site:place(relation)
  return engines.object(self:engine(), relation, self:engine():site(relation.catalog))
end

-- The same, in a role's catalog.
function Site:object(role, schema, name)
  return self:place({ catalog = self:fold(self:catalog(role)), schema = schema, name = name })
end

function Site:principals()
  return self.harness.principals(self)
end

-- The object that "ROLE.SCHEMA.NAME" means.
function Site:find(path)
  local role, schema, name = path:match("^([^.]+)%.([^.]+)%.(.+)$")
  return self:object(role, self:schema(schema), self:fold(name))
end

-- Paths that begin with roles, as `views` and `actions` give them: sorted, in lower case, and with real catalogs.
function Site:paths(paths)
  return tables.keys(tables.set(tables.map(paths, function(path)
    return (
      path
        :gsub("([%l_]+)%.", function(role)
          return self:catalog(role) .. "."
        end, 1)
        :lower()
    )
  end)))
end

-- Runs statements that must succeed.
function Site:run(object, statements, more)
  assert(not object.schema or object.schema:lower():find(self.prefix, 1, true), "that schema is not the test's own")
  local step = tables.merge({ object = object, statements = statements }, more)
  self:engine():run({ step }, function()
    return true
  end)
  self:engine():close()
  assert(step.done, step.error)
end

-- An object's rows, sorted, each as its values with spaces between.
function Site:rows(object)
  object = type(object) == "string" and self:find(object) or object
  local rows = self:engine():query("SELECT * FROM " .. self:engine():name(object))
  self:engine():close()
  local lines = tables.map(rows, function(row)
    return table.concat(
      tables.map(row, function(value)
        return value or "NULL"
      end),
      " "
    )
  end)
  table.sort(lines)
  return lines
end

-- What the engine lists under an object's name, if anything.
function Site:listed(object)
  object = type(object) == "string" and self:find(object) or object
  local listing = self:engine():list(object, { object.schema })
  self:engine():close()
  return tables.filter(listing.objects, function(listed)
    return listed.schema == object.schema and listed.name == object.name
  end)[1]
end

-- An object's columns, as `add_columns` leaves them.
function Site:columns(object, are_all_needed)
  local listed = self:listed(object)
  self:engine():add_columns({ { object = object, listed = listed } }, are_all_needed)
  self:engine():close()
  return listed.columns
end

function Site:build(object, query)
  local build = { table = object, type = "table", query = query, comment = "mark", existing = self:listed(object) }
  self:run(object, self:engine():build(build), { is_build = true })
end

-- Publishes as an apply does, with these fields of a publication. The view has the protections of `fields.moves_from`.
function Site:publish(view, source, fields)
  local engine = self:engine()
  local publication = { view = view, source = source, comment = "mark", existing = self:listed(view) }
  publication = tables.merge(publication, { columns = self:listed(source).columns }, fields)
  local old = publication.moves_from or view
  local listed, grants = publication.moves_from and self:listed(old) or publication.existing, nil
  if listed then
    engine:add_protections({ { object = old, listed = listed } })
    assert(not listed.unkeepable, listed.unkeepable)
    publication.protections = listed.protections
  end
  if publication.existing and not engine.keeps_grants then
    grants = (engine:list_grants({ view }, view.catalog) or {})[view.id]
  end
  local statements = engine:publish(publication)
  for _, grant in ipairs(grants or {}) do
    tables.extend(statements, engine:grant(view, grant))
  end
  self:run(view, statements, { reads = { source } })
end

-- How many queries the engine sends during a call.
function Site:count_queries(call, ...)
  local holder, key = self:engine(), self:engine().execute and "execute" or "query"
  if self.harness.sender then
    holder, key = self.harness.sender(self)
  end
  local send, count = holder[key], 0
  holder[key] = function(...)
    count = count + 1
    return send(...)
  end
  local ok, fault = pcall(call, ...)
  holder[key] = send
  assert(ok, fault)
  return count
end

-- A catalog's listing, as far as it is the test's own.
function Site:own_listing(role)
  local engine, catalog = self:engine(), self:object(role)
  if not self.harness.is_live then
    return engine:list(catalog)
  end
  local schemas = tables.filter(
    assert(engine:list(catalog, {}), "no catalog " .. catalog.catalog).schemas,
    function(name)
      return name:lower():find(self.prefix, 1, true)
    end
  )
  return { schemas = schemas, objects = schemas[1] and engine:list(catalog, schemas).objects or {} }
end

-- All that is in the catalogs, by paths in lower case: published views, what vlroute built, and schemas.
function Site:contents()
  local views, built, schemas, seen = {}, {}, {}, {}
  for _, role in ipairs(Site.ROLES) do
    local catalog = self:catalog(role):lower()
    local listing = not seen[catalog] and self:own_listing(role) or { schemas = {}, objects = {} }
    seen[catalog] = true
    for _, schema in ipairs(listing.schemas) do
      schemas[catalog .. "." .. self:plain(schema)] = true
    end
    for _, listed in ipairs(listing.objects) do
      local path = self:plain(table.concat({ catalog, listed.schema, listed.name }, "."))
      if listed.schema:lower():find("^vlroute__") then
        built[path] = true
      elseif listed.type == "view" then
        views[path] = true
      end
    end
  end
  self:engine():close()
  return { views = tables.keys(views), built = tables.keys(built), schemas = schemas }
end

-- Runs the program, and gives its actions as Sandbox.actions does, but in lower case.
function Site:actions(arguments)
  return tables.keys(tables.set(tables.map(Sandbox.actions(self.box:json(arguments)), function(action)
    return self:plain(action)
  end)))
end

-- Writes the config of project "a" or "b", whose gateway publishes in the catalog of the given role.
function Site:configure(project, route, connection)
  local gateway = {
    connection = tables.merge(self:connection(project .. "_physical"), connection),
    virtual_layer_catalog = self:catalog(route),
  }
  self.box:write({
    [project .. "/config.yaml"] = json.encode({
      project = project,
      gateways = { [project] = gateway },
      gateway_managed_virtual_layer = true,
      model_defaults = { dialect = self:engine().facts.dialect, gateway = project },
    }, 4),
  })
end

return Site
