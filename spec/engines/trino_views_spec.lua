-- What protects a view on a real Trino, and who may read it.
local Site = require("spec.engines.site")
local harness = require("spec.engines.harnesses.trino")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

-- Makes a table, and a schema for views in the catalog of each role.
local function prepare(site, ...)
  for _, role in ipairs({ "a_physical", ... }) do
    site:engine():query(site:engine():create_schema(site:object(role, "s"))[1])
  end
  site:build(site:find("a_physical.s.t"), "SELECT 1 AS a, 2 AS b")
  return site:engine(), site:find("a_physical.s.t")
end

describe("a view on Trino #trino #slow", function()
  local site = Site.each(harness)
  if not site then
    return
  end

  for connector, role in tables.sorted({ Iceberg = "a_published", Hive = "spare", memory = "b_published" }) do
    it("has comments and no grants on " .. connector, function()
      local engine, source = prepare(site, role)
      local view = site:find(role .. ".s.v")
      site:publish(view, source, { column_comments = { { name = "b", comment = "bee" } } })
      assert.equal("bee", site:listed(view).columns[2].comment)
      assert.is_nil(engine:list_grants({ view }, view.catalog))
      assert.is_nil(engine:list_grants({}, view.catalog))
    end)
  end

  it("keeps SECURITY INVOKER when it is replaced or moved, and takes no comment for it", function()
    local engine, source = prepare(site, "a_published", "b_published")
    local view, moved, plain = site:find("a_published.s.v"), site:find("b_published.s.v"), site:find("a_published.s.p")
    engine:query("CREATE VIEW a_published.s.v COMMENT 'it''s \" AS ' SECURITY INVOKER AS SELECT 1 AS a")
    engine:query("CREATE VIEW a_published.s.p COMMENT ' SECURITY INVOKER AS ' AS SELECT 1 AS a")
    site:publish(view, source)
    site:publish(moved, source, { moves_from = view })
    site:publish(plain, source)
    local securities = tables.map({ view, moved, plain }, function(object)
      return engine:query("SHOW CREATE VIEW " .. engine:name(object))[1][1]:match("SECURITY (%u+)")
    end)
    assert.same({ "INVOKER", "INVOKER", "DEFINER" }, securities)
  end)
end)

describe("a view on Trino, where there are grants, #trino #slow", function()
  local site = Site.each(harness.with_grants)
  if not site then
    return
  end
  local engine, source, view

  before_each(function()
    engine, source = prepare(site, "a_published")
    view = site:find("a_published.s.v")
    site:publish(view, source)
  end)

  local function signed_in(user)
    local connection = tables.merge(harness.connection(site, view.catalog), { user = user })
    return site:other_engine(connection)
  end

  it("is read by whom it is granted to, without its table or a column that it leaves out", function()
    local reader, grant = signed_in("bob"), assert(engine:as_grant("select", "Bob"))
    local function read(object)
      local rows, fault = problems.try(reader.query, reader, "SELECT * FROM " .. reader:name(object))
      return rows or fault.code
    end
    site:run(view, engine:grant(view, grant))
    site:publish(view, source, { columns = { site:listed(source).columns[1] } })
    assert.same({ { { "1" } }, "PERMISSION_DENIED" }, { read(view), read(source) })
    site:run(view, engine:revoke(view, grant))
    assert.equal("PERMISSION_DENIED", read(view))
  end)

  it("tells users from roles, keeps the grant option, and names the owner apart", function()
    engine:query("GRANT SELECT ON guarded_published.s.v TO ROLE public WITH GRANT OPTION")
    site:publish(view, source)
    local grants, owners = engine:list_grants({ view }, view.catalog)
    assert.same({ { privilege = "SELECT", principal = "role:public", is_grantable = true } }, grants[view.id])
    assert.same({ [view.id] = "admin" }, owners)
    assert.equal("bob", engine:as_grant("select", "user:bob").principal)
    assert.matches('TO USER "role:x"$', engine:grant(view, engine:as_grant("select", "user:role:x"))[1])
    assert.is_nil(engine:as_grant("select", "role:"))
  end)

  it(
    "is known to have grants by a user who sees none, and is not replaced by one who may not see how it runs",
    function()
      local stranger, listed = signed_in("eve"), site:listed(view)
      assert.same({}, stranger:list_grants({ view }, view.catalog))
      stranger:add_protections({ { object = view, listed = listed } })
      assert.matches("SECURITY INVOKER.*Access Denied", listed.unkeepable)
    end
  )
end)
