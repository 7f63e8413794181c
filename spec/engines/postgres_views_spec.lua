-- What protects a view on PostgreSQL, and who may read it.
local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

describe("a view on PostgreSQL #postgres", function()
  local site = Site.each(require("spec.engines.harnesses.postgres"))
  if not site then
    return
  end
  local db, engine, source, view, moved, a, b

  local function options(name)
    return db:column(("SELECT unnest(reloptions) FROM pg_class WHERE oid = '%s'::regclass ORDER BY 1"):format(name))
  end

  local function give(principal)
    local grant = assert(engine:as_grant("select", principal))
    local need = engine:needs(view, source, grant)[1]
    site:run(view, tables.join(engine:grant(site:place(need), need), engine:grant(view, grant)))
    return grant
  end

  before_each(function()
    db, engine = site.database, site:engine()
    source, view, moved = site:find("spare.p.t"), site:find("spare.s.v"), site:find("spare.s.moved")
    db:sql("CREATE SCHEMA p; CREATE SCHEMA s; CREATE TABLE p.t AS SELECT 1 AS a, 'x'::text AS b")
    a, b = table.unpack(site:listed(source).columns)
    site:publish(view, source)
  end)

  it("is read by whom it is granted to, without its table or a column that it leaves out", function()
    local role = db:role("reader")
    local grant, reader = give(role:upper()), db:session({ user = role })
    site:publish(view, source, { columns = { a } })
    assert.same({ { "1" } }, reader:query("SELECT * FROM s.v"))
    assert.equal("42501", select(2, reader:try("SELECT * FROM p.t")).code)
    site:run(view, engine:revoke(view, grant))
    assert.equal("42501", select(2, reader:try("SELECT * FROM s.v")).code)
  end)

  it("spells a principal as SQL would, and refuses what could not be listed as it was asked for", function()
    for given, name in pairs({ Analysts = "analysts", ['"A""b"'] = 'A"b', ["Jo@x.org"] = "Jo@x.org", PUBLIC = "public" }) do
      assert.same({ privilege = "SELECT", principal = name }, engine:as_grant("Select", given))
    end
    assert.matches("they are SELECT, INSERT", select(2, engine:as_grant("all", "analysts")))
    assert.matches("longer", select(2, engine:as_grant("select", ("r"):rep(64))))
  end)

  it("lists public and the grant option, a grant by two grantors once, and the owner apart", function()
    local head, clerk = db:role("head"), db:role("clerk")
    give("public")
    give(clerk)
    site:run(view, engine:grant(view, { privilege = "SELECT", principal = head, is_grantable = true }))
    db:session({ user = head }):query("GRANT SELECT ON s.v TO " .. clerk)
    local grants, owners = engine:list_grants({ view, view, site:object("spare") })
    assert.same({
      { privilege = "SELECT", principal = clerk },
      { privilege = "SELECT", principal = head, is_grantable = true },
      { privilege = "SELECT", principal = "public" },
    }, grants[view.id])
    assert.same({ [view.id] = "vlroute" }, owners)
  end)

  it("finds the use of a schema that is held through a role or through public", function()
    local team, member, other, schema = db:role("team"), db:role("member"), db:role("other"), site:object("spare", "s")
    local function users()
      local set = tables.set(tables.map(engine:list_grants({ schema })[schema.id], function(grant)
        return grant.principal
      end))
      return { set[member] or false, set[other] or false, set.public or false }
    end
    db:sql(("GRANT %s TO %s; GRANT USAGE ON SCHEMA s TO %s"):format(team, member, team))
    assert.same({ true, false, false }, users())
    db:sql("GRANT USAGE ON SCHEMA s TO PUBLIC")
    assert.same({ true, true, true }, users())
  end)

  it("keeps the strictest of its options when it is replaced, made again or moved", function()
    local all = { "check_option=cascaded", "security_barrier=true", "security_invoker=on" }
    db:sql("ALTER VIEW s.v SET (security_barrier = false, security_invoker = on, check_option = cascaded)")
    db:sql("CREATE VIEW s.moved WITH (security_invoker = off, check_option = local) AS SELECT 1 AS n, a FROM p.t")
    site:publish(view, source, { secure = true })
    assert.same(all, options("s.v"))
    site:publish(view, source, { columns = { b } })
    site:publish(moved, source, { moves_from = view })
    assert.same({ all, all }, { options("s.v"), options("s.moved") })
  end)

  it("is replaced under a user's view if a computed column keeps its type, and else stays as it was", function()
    db:sql("CREATE VIEW report AS SELECT b FROM s.v")
    site:publish(view, source, { columns = { a, { name = "b", type = "", sql = "upper(b) AS b" } } })
    assert.same({ "X" }, db:column("SELECT b FROM report"))
    assert.error_matches(function()
      site:publish(view, source, { columns = { a, { name = "b", type = "", sql = "7 AS b" } } })
    end, "view report depends on view s.v")
    assert.same({ "1 X" }, site:rows(view))
  end)

  it("keeps its triggers and rules, and the defaults and grants of the columns that stay", function()
    local clerk = db:role("clerk")
    db:sql(
      ([[CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no %%'', NEW.a; END';
      CREATE TRIGGER guard INSTEAD OF INSERT ON s.v FOR EACH ROW EXECUTE FUNCTION refuse();
      CREATE RULE keep AS ON DELETE TO s.v DO INSTEAD NOTHING;
      ALTER VIEW s.v ALTER a SET DEFAULT 42, ALTER b SET DEFAULT 'y'; GRANT SELECT (a, b) ON s.v TO %s]]):format(
        clerk
      )
    )
    site:publish(view, source, { columns = { a } })
    assert.matches("no 42", select(2, db.own:try("INSERT INTO s.v DEFAULT VALUES")).message)
    db:sql("DELETE FROM s.v")
    assert.same({ "1" }, site:rows(view))
    assert.same({ "t" }, db:column(("SELECT has_column_privilege('%s', 's.v', 'a', 'SELECT')"):format(clerk)))
  end)

  -- No provider of labels comes with the server, so the label is put in the catalog and can never be given again.
  it("is neither made again nor moved without the security label of a column that it keeps", function()
    db:sql("INSERT INTO pg_seclabel VALUES ('s.v'::regclass, 'pg_class'::regclass, 2, 'anon', 'MASKED')")
    for target, fields in pairs({ [view] = { columns = { b } }, [moved] = { moves_from = view } }) do
      assert.error_matches(function()
        site:publish(target, source, fields)
      end, 'provider "anon" is not loaded')
    end
    assert.same({ "s.v" }, db:views())
    site:publish(view, source)
    site:publish(moved, source, { moves_from = view, columns = { a } })
    site:publish(view, source, { columns = { a } })
    assert.same({ { "1" }, { "1" } }, { site:rows(view), site:rows(moved) })
  end)

  it("moves with its owner, if its table's row policies are applied to that owner", function()
    local owner = db:role("owner")
    db:sql(([[INSERT INTO p.t VALUES (2, 'y'); GRANT SELECT ON p.t TO %s; ALTER VIEW s.v OWNER TO %s;
      ALTER TABLE p.t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON p.t USING (a = 1)]]):format(owner, owner))
    site:publish(moved, source, { moves_from = view })
    assert.same({ "1 x" }, site:rows(moved))
  end)
end)
