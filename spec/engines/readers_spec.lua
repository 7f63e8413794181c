-- Who can read a published view, and what they see of it, through the command line on every engine that has grants.
local Reader = require("spec.engines.reader")
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local DENIED = Reader.DENIED
local PEOPLE = "SELECT 1 AS id, 'a@b' AS email, 'eu' AS region UNION ALL SELECT 2, 'c@d', 'us'"
local MODEL = "MODEL (name <crm>.people, kind FULL, column_descriptions (id = 'The key', email = 'Private'));\n"
local POLICY = [[return { views = function(_, ctx)
  return { (require("vlroute").json.decode(ctx.read("view.json"))) }
end }]]

-- By server: how a view gets its reader's rights and other protections, a query that tells them, and its answer.
local INVOKERS = {
  postgres = {
    clause = "WITH (security_barrier = true, security_invoker = true)",
    query = "SELECT reloptions FROM pg_class WHERE oid = '%s'::regclass",
    answer = "security_barrier=true,security_invoker=true",
  },
  trino = { clause = "SECURITY INVOKER", query = "SHOW CREATE VIEW %s", answer = "SECURITY INVOKER" },
}

-- A project of one model, whose view hides a column and a row. `change` rewrites its files.
local Project = {}
Project.__index = Project

function Project.new(site)
  local self = setmetatable({ site = site, route = "a_published", readers = {} }, Project)
  self.shape = { schema = site:schema("shown"), hide = { "email" }, where = "region = 'eu'" }
  site:write({ ["policies/publishing.lua"] = POLICY, ["models/people.sql"] = MODEL .. PEOPLE })
  return self:change({})
end

function Project:change(changes)
  local site = self.site
  for key, value in pairs(changes) do
    self[key] = key == "shape" and tables.merge(self.shape, value) or value
  end
  local principals = tables.map(self.readers, function(reader)
    return reader.principal
  end)
  local config = {
    gateways = {
      main = {
        connection = site:connection("a_physical"),
        virtual_layer_catalog = site:catalog(self.route),
        publish = { grants = principals[1] and { select = principals }, owner_grants = true },
      },
    },
    gateway_managed_virtual_layer = true,
    model_defaults = { dialect = site:engine().facts.dialect, gateway = "main" },
  }
  site.box:write({ ["vlroute.yaml"] = json.encode(config), ["view.json"] = json.encode(self.shape) })
  self.view = site:object(self.route, self.shape.schema, site:fold("people"))
  return self
end

-- To another catalog, or where there is only one, to another schema. Gives the name that the view leaves.
function Project:move()
  local old, site = self.view, self.site
  self:change(
    site.harness.has_one_catalog and { shape = { schema = site:schema("moved") } } or { route = "b_published" }
  )
  return old
end

-- Applies, which must do just these kinds of thing. Gives standard error.
function Project:apply(ops, arguments)
  local result = self.site.box:ok("apply --yes --format json " .. (arguments or ""))
  local done = tables.map(json.decode(result.out).actions, function(action)
    return action.op
  end)
  assert.same(tables.words(ops), tables.set(done))
  return result.err
end

function Project:table()
  return self.site:place(self.site.box:json("show").routes[1].table)
end

local function comments_of(site, view)
  local comments = {}
  for _, column in ipairs(site:columns(view, true)) do
    comments[column.name:lower()] = column.comment
  end
  return comments
end

-- Makes the table private.people as another tool would, and the schema for its view.
local function make_table(site)
  local source = site:find("a_physical.private.people")
  for _, schema in ipairs({ site:object("a_physical", source.schema), site:object("a_published", site:schema("shown")) }) do
    site:run(schema, site:engine():create_schema(schema, source))
  end
  site:build(source, PEOPLE)
  return source
end

-- Makes a view by hand, with a clause before its AS.
local function make_view(site, view, clause)
  local engine, source = site:engine(), make_table(site)
  local create = "CREATE VIEW %s %s AS SELECT id, region FROM %s"
  site:run(view, { create:format(engine:name(view), clause or "", engine:name(source)) }, { reads = { source } })
end

local function readers(site)
  local box, project, reader, guest = site.box, nil, nil, nil

  local function expect(view, of_reader, of_guest)
    assert.same({ reader = of_reader, guest = of_guest }, { reader = reader:select(view), guest = guest:select(view) })
  end

  before_each(function()
    reader, guest = Reader.new(site, "O'dd" .. site.harness.odd), Reader.new(site, "guest")
    project = Project.new(site):change({ readers = { reader } })
  end)

  it("read the view and nothing behind it, through republishes and a move, until the grant is withdrawn", function()
    project:apply("build publish")
    expect(project.view, { "1 eu" }, DENIED)
    assert.equal(DENIED, reader:select(project:table()))
    assert.matches("email", reader:select(project.view, "email"):lower())
    assert.same({ id = "The key" }, comments_of(site, project.view))
    guest:grant_by_hand(project.view)

    box:edit("models/people.sql", "SELECT 1 AS", "SELECT 3 AS")
    project:apply("build publish")
    expect(project.view, { "3 eu" }, { "3 eu" })
    project:change({ shape = { hide = { "email", "region" } } }):apply("publish")
    expect(project.view, { "3" }, { "3" })
    project:apply("publish", "--republish")
    expect(project.view, { "3" }, { "3" })

    local old = project:move()
    local warning = project:apply("publish", "--keep-old 7d")
    assert.matches(guest.grant.principal, warning:match("made by hand.*"), 1, true)
    assert.not_matches(reader.grant.principal, warning, 1, true)
    expect(project.view, { "3" }, DENIED)
    expect(old, { "3" }, { "3" })
    assert.same({ id = "The key" }, comments_of(site, project.view))
    assert.equal(DENIED, reader:select(project:table()))

    project:change({ readers = {} }):apply("grant")
    expect(project.view, DENIED, DENIED)
    expect(old, DENIED, { "3" })
    assert.same({}, box:json("plan").actions)
  end)

  it("keep a grant that they had before a take-over, or before it was asked for", function()
    make_view(site, project.view)
    guest:grant_by_hand(project.view)
    box:fails("apply --yes", "--take-over")
    project:change({ readers = { reader, guest } }):apply("build publish", "--take-over")
    expect(project.view, { "1 eu" }, { "1 eu" })

    project:change({ readers = {} })
    box:ok("plan --out saved.json")
    expect(project.view, { "1 eu" }, { "1 eu" })
    project:apply("grant", "--plan saved.json")
    expect(project.view, DENIED, { "1 eu" })
  end)

  it("get back a grant that was revoked by hand, and lose it through a store that was recovered", function()
    project:apply("build publish")
    guest:grant_by_hand(project.view)
    reader:revoke_by_hand(project.view)
    local drift = box:json("drift").drift
    assert.same({ 1, "ungranted" }, { #drift, drift[1].status })
    assert.matches(reader.grant.principal, drift[1].detail, 1, true)
    project:apply("grant")
    expect(project.view, { "1 eu" }, { "1 eu" })
    if site.harness.is_live then
      return -- `state adopt` would take over every other store's views in the catalog
    end

    box:shell("rm -r .vlroute")
    box:ok("state adopt --yes")
    assert.same({}, box:json("plan").actions)
    expect(project.view, { "1 eu" }, { "1 eu" })
    project:change({ readers = {} }):apply("grant")
    expect(project.view, DENIED, { "1 eu" })
  end)

  if site.harness.nobody then
    it("keep the old name while a grant on the new one cannot be given", function()
      project:apply("build publish")
      local old = project:change({ readers = { reader, { principal = site.harness.nobody } } }):move()
      local err = box:fails("apply --yes", "people could not be given", "nobody", "old names stay")
      assert.matches("does not exist", err)
      expect(old, { "1 eu" }, DENIED)

      project:change({ readers = { reader } })
      box:ok("apply --yes")
      expect(project.view, { "1 eu" }, DENIED)
      assert.is_nil(site:listed(old))
      assert.equal("active", box:json("show").status)
      project:change({ readers = {} }):apply("grant")
      expect(project.view, DENIED, DENIED)
    end)

    it("get their grant although a grant on another view in the schema cannot be given", function()
      local other = "MODEL (name crm.other, kind FULL, grants ('select' = ['%s']));\n" .. PEOPLE
      box:write({ ["models/other.sql"] = other:format(site.harness.nobody) })
      box:fails("apply --yes", "other could not be given")
      expect(project.view, { "1 eu" }, DENIED)
    end)
  end

  it("are those that a dbt model names, and get no right to its table", function()
    local source, type = make_table(site), site:connection("a_physical").type
    local target = { type = type, database = site:catalog("a_physical"), schema = site.prefix .. "private" }
    local function write_model(grants)
      local model = { name = "people", config = { grants = { select = grants } } }
      model.columns = { { name = "id", description = "The key" } }
      box:write({ ["models/schema.yml"] = json.encode({ models = { model } }) })
    end
    box:write({
      ["dbt_project.yml"] = "{name: shop, profile: shop}",
      ["profiles.yml"] = json.encode({ shop = { target = "prod", outputs = { prod = target } } }),
      ["models/people.sql"] = PEOPLE,
    })
    write_model({ reader.principal })
    project:change({ readers = {} }):apply("publish")
    expect(project.view, { "1 eu" }, DENIED)
    assert.equal(DENIED, reader:select(source))
    assert.same({ id = "The key" }, comments_of(site, project.view))
    write_model({ guest.principal })
    project:apply("grant")
    expect(project.view, DENIED, { "1 eu" })
  end)

  local invoker = INVOKERS[site.harness.server]
  if invoker then
    local function expect_protected()
      local engine = site:engine()
      assert.matches(invoker.answer, engine:query(invoker.query:format(engine:name(project.view)))[1][1])
      assert.equal(DENIED, reader:select(project.view))
    end

    it("still need their own right to the table if the view had invoker's rights", function()
      make_view(site, project.view, invoker.clause)
      project:apply("build publish", "--take-over")
      project:change({ shape = { hide = { "email", "region" } } }):apply("publish")
      expect_protected()
      local old = project:move()
      project:apply("publish demote")
      expect_protected()
      assert.is_nil(site:listed(old))
    end)
  end
end

Site.on_every_engine("readers", readers, { needs_grants = true, runs_live = true })

describe("a catalog without grants on Trino #trino #slow", function()
  local site = Site.each(require("spec.engines.harnesses.trino"))
  if not site then
    return
  end

  it("gets its views, and one warning", function()
    local project = Project.new(site):change({ readers = { { principal = "bob" } }, route = "b_published" })
    site.box:write({ ["view.json"] = "{}", ["models/other.sql"] = "MODEL (name crm.other, kind VIEW); SELECT 1 AS id" })
    assert.equal(1, select(2, project:apply("build publish"):gsub("b_published has no grants", "")))
    assert.same({ "1" }, site:rows("b_published.crm.other"))
    assert.same({}, site.box:json("plan").actions)
  end)
end)
