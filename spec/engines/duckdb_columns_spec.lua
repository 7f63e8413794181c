local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

describe("DuckDB's columns", function()
  local site = Site.each(require("spec.engines.harnesses.duckdb"))

  -- The columns of each object in a catalog, as one line.
  local function columns(role, are_all_needed)
    local engine, lines = site:engine(), {}
    local found = tables.map(engine:list(site:object(role)).objects, function(listed)
      return { object = site:object(role, listed.schema, listed.name), listed = listed }
    end)
    engine:add_columns(tables.join(found, found), are_all_needed)
    for _, one in ipairs(found) do
      local texts = tables.map(one.listed.columns or {}, function(column)
        return column.name .. (column.comment and "=" .. column.comment or "")
      end)
      lines[one.listed.name] = one.listed.columns and table.concat(texts, " ")
    end
    return lines
  end

  before_each(function()
    site:engine():query([[CREATE TABLE a_physical.t (a INT, b INT); CREATE TABLE a_physical.plain (n INT);
      CREATE VIEW a_published.v AS SELECT * FROM a_physical.t;
      CREATE VIEW a_published.bare AS SELECT * FROM a_physical.plain;
      COMMENT ON COLUMN a_physical.t.b IS 'bee';
      COMMENT ON COLUMN a_published.v.a IS 'ay'; COMMENT ON COLUMN a_published.v.b IS 'be']])
    site:engine():close()
  end)

  it("are all given or none, and only where there are comments unless all are needed", function()
    assert.same({ t = "a b=bee" }, columns("a_physical", false))
    assert.same({ t = "a b=bee", plain = "n" }, columns("a_physical", true))
    assert.same({ v = "a=ay b=be" }, columns("a_published", false))
  end)

  for _, are_all_needed in ipairs({ true, false }) do
    it(("are a view's present ones after its table has changed (all needed: %s)"):format(are_all_needed), function()
      site:engine():query("ALTER TABLE a_physical.t DROP COLUMN a; ALTER TABLE a_physical.t ADD COLUMN c INT")
      site:engine():close()
      assert.equal("b=be c", columns("a_published", are_all_needed).v)
    end)
  end

  it("get no COMMENT ON COLUMN from a project's engine that writes comments its own way", function()
    local view = site:find("a_published.main.v")
    local publication =
      { view = view, source = view, comment = "m", column_comments = { { name = "a", comment = "c" } } }
    for fields, expected in pairs({
      [""] = true,
      ["comment = function() return { 'SELECT 1' } end"] = false,
    }) do
      site.box:write({ [".own/engines/duckdb.lua"] = "return {" .. fields .. "}" })
      local statements = site:other_engine(site:connection("a_physical")):publish(publication)
      assert.equal(expected, table.concat(statements):find("COMMENT ON COLUMN") ~= nil)
    end
  end)

  it("are unknown for a view that cannot be read, and known for the others", function()
    site:engine():query("DROP TABLE a_physical.t")
    assert.same({ bare = "n" }, columns("a_published", true))
  end)
end)
