local dialects = require("vlroute.model.dialects")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local function syntax(dialect)
  return dialects.get(dialect or "duckdb").syntax
end

local function tables_of(query, dialect)
  local names = tables.map(assert(sql.references(query, syntax(dialect))), function(reference)
    return (reference.key:gsub("^\31+", ""):gsub("\31", "."))
  end)
  return table.concat(names, " ")
end

-- Each case is a query, the tables that it reads, and its dialect if that is not DuckDB.
local function finds(cases)
  for _, case in ipairs(cases) do
    it(case[1], function()
      assert.equal(case[2], tables_of(case[1], case[3]))
    end)
  end
end

describe("the tables of a query", function()
  describe("with joins:", function()
    finds({
      { "SELECT 1", "" },
      { "select * FROM C.S.T", "c.s.t" },
      { "SELECT a, b FROM s.x, s.y AS y, s.z z WHERE a IN (1, 2) ORDER BY a, b", "s.x s.y s.z" },
      { "SELECT * FROM a LEFT OUTER JOIN b ON a.k = f(b.k, 1), c CROSS JOIN d JOIN e USING (k, l)", "a b c d e" },
      { "SELECT * FROM (a JOIN (b JOIN c ON true) ON true), ((d))", "a b c d" },
      { "SELECT * FROM a ASOF JOIN b USING (t) POSITIONAL JOIN c", "a b c" },
      { "SELECT * FROM a, LATERAL (SELECT * FROM b) x, UNNEST(a.list) u(v), read_csv('c.csv'), s.f(1)", "a b" },
      { "SELECT * FROM a JOIN b ON a.offset = b.limit, c", "a b c" },
      { "SELECT * FROM a JOIN b ON values = 1 AND [x, y] = z, c", "a b c" },
      { "SELECT * FROM ONLY s.a", "s.a", "postgres" },
      { "SELECT * FROM a WITH (NOLOCK, INDEX(i)), [s].[b c] CROSS APPLY f(x)", "a s.b c", "tsql" },
      { "SELECT * FROM s.a LATERAL VIEW explode(x) e AS k, v", "s.a", "spark" },
      { "SELECT * FROM a STRAIGHT_JOIN b", "a b", "mysql" },
      { "SELECT * FROM a LEFT ARRAY JOIN list", "a", "clickhouse" },
      { "FROM o: shop.orders SELECT a, b", "shop.orders" },
      { "SELECT * FROM 'file.csv', s.a", "s.a" },
    })
  end)

  describe("with subqueries:", function()
    finds({
      { "SELECT (SELECT max(x) FROM a), y FROM b WHERE EXISTS (SELECT 1 FROM c, d)", "a b c d" },
      { "SELECT * FROM (SELECT a, b FROM x) t (c, d), y", "x y" },
      { "SELECT * FROM (VALUES (1, 2), (3, 4)) v, a", "a" },
      { "(SELECT a FROM x) UNION ALL SELECT a, b FROM y EXCEPT FROM z", "x y z" },
      { "SELECT * EXCEPT (a, b) FROM s.x", "s.x", "bigquery" },
      { "TABLE a UNION ALL TABLE b", "a b" },
      { "PIVOT s.a ON x, y USING sum(z)", "s.a" },
      { "SELECT * FROM a PIVOT (sum(x) FOR y IN (b, c)), d", "a d" },
      { "SELECT * FROM TABLE(FLATTEN(x)), s.a", "S.A", "snowflake" },
      { "SELECT * FROM a WINDOW v AS (), w AS (ORDER BY x)", "a" },
      { "SELECT * FROM s.a CLUSTER BY x, y", "s.a", "spark" },
      { "SELECT * FROM s.a DISTRIBUTE BY x, s.y", "s.a", "spark" },
      { "SELECT * FROM a FOR UPDATE OF a, b", "a", "postgres" },
      { "SELECT * FROM a SETTINGS x = 1, y = 2", "a", "clickhouse" },
    })
  end)

  describe("with CTEs:", function()
    finds({
      { "WITH a AS (FROM s.x), b (k, l) AS NOT MATERIALIZED (FROM a) SELECT * FROM a, B, c", "s.x c" },
      { "WITH a AS (SELECT * FROM a) SELECT * FROM a", "a" },
      { "WITH a AS (FROM b), b AS (FROM a) FROM b", "b" },
      { "WITH RECURSIVE a AS (FROM x UNION ALL FROM a) FROM a", "x" },
      { "WITH RECURSIVE a AS (FROM b), b AS (FROM x) FROM a", "b x" },
      { "WITH a AS (SELECT 1) SELECT * FROM s.a", "s.a" },
      { "SELECT * FROM (WITH a AS (SELECT 1) FROM a) t, a", "a" },
      { "WITH a AS (WITH b AS (FROM x) FROM b) FROM a, b", "x b" },
      { 'WITH "My Rows" AS (SELECT 1) FROM "my rows"', "" },
      { 'WITH "A" AS (SELECT 1) SELECT * FROM a', "a", "postgres" },
      { "WITH a AS (SELECT 1) FROM a; FROM a", "a" },
      { "WITH a AS (SELECT 1) (SELECT 1 FROM a) UNION (SELECT 1, 2 FROM b)", "b" },
      { "CREATE TABLE t AS WITH a AS (FROM x), b AS (FROM a) FROM b", "x" },
      { "SELECT 1 FROM x UNION ALL WITH a AS (FROM y) FROM a", "x y" },
    })
  end)

  describe("with a FROM that names none:", function()
    finds({
      { "SELECT EXTRACT(year FROM t.day), TRIM(BOTH 'x' FROM t.s), SUBSTRING(s FROM t.i FOR 2) FROM t", "t" },
      { "SELECT EXTRACT(year FROM (SELECT d FROM a))", "a" },
      { "SELECT a IS DISTINCT FROM t.b, a IS NOT DISTINCT FROM t.c FROM t", "t" },
      { "SELECT t.from, 1 AS join, 2 FROM t", "t" },
      { "SELECT nth_value(a, 2) FROM FIRST OVER (ORDER BY a) FROM t", "T", "snowflake" },
      { "SELECT payload:from, b FROM t", "T", "snowflake" },
      { "SELECT 'FROM a', 'it''s FROM b', $$ FROM c $$, $q$ $$ FROM d $q$, e'\\' FROM e' FROM t", "t" },
      { "SELECT '\\' FROM t", "t" },
      { "SELECT '\\' FROM a', \"FROM b\", r'\\', '''it's FROM c''' FROM t # FROM d", "t", "bigquery" },
      { "SELECT 1 -- FROM a\n/* FROM b /* FROM c */ FROM d */ FROM/**/s/**/./**/t", "s.t" },
      { "SELECT 1 /* /* */ FROM t // FROM a", "T", "snowflake" },
    })
  end)

  describe("with quoted names:", function()
    finds({
      { 'SELECT * FROM S."Order ""Lines"""', 's.Order "Lines"', "postgres" },
      { "SELECT * FROM my-project.Sales.t, `a-b.c.d`, `e`.f", "my-project.Sales.t a-b.c.d e.f", "bigquery" },
      { "SELECT * FROM\u{A0}Größe.ÉTÉ", "größe.été" },
      { "SELECT * FROM a.b.c.d, s.order", "s.order" },
    })
  end)

  it("say where they stand, and whether they have an alias", function()
    assert.same({
      { key = "\31s\31a", first = 6, last = 10 },
      { key = "\31\31b", first = 17, last = 17, aliased = true },
    }, sql.references("FROM s . a JOIN b x", syntax()))
  end)

  it("are refused past the limits, and where a quote or comment is open", function()
    assert.matches("1000 brackets", select(2, sql.references(("("):rep(1001), syntax())))
    assert.matches("5000 CTEs", select(2, sql.references("WITH " .. ("a AS (), "):rep(5001), syntax())))
    assert.same({ nil, "a quote is never closed", 2 }, { sql.references("SELECT\n'a\n", syntax()) })
    assert.same({ nil, "a comment is never closed", 1 }, { sql.references("/* /* */", syntax()) })
  end)
end)

describe("tokens", function()
  it("have a type, and a value without quotes", function()
    local found = tables.map(sql.tokens([[a_@{b} "c""d" e'\n' $t$x$t$ 12 @v (]], syntax()), function(token)
      return token.type .. "=" .. token.value
    end)
    assert.same({ "word=a_@{b}", 'quoted=c"d', "string=\n", "string=x", "number=12", "variable=@v", "symbol=(" }, found)
  end)
end)

describe("a model file", function()
  local function scan(text)
    return assert(sql.scan(text, syntax()))
  end

  it("gives its properties as written, with their lines", function()
    local text = "-- About.\nmodel (\n  NAME s.t, -- a, b\n  kind SEED (path 'a,)', n 1),\n);\nSELECT 1;\n"
    local file = scan(text)
    assert.same({ name = "s.t", kind = "SEED (path 'a,)', n 1)" }, file.properties)
    assert.same({ name = 3, kind = 4 }, file.lines)
    assert.equal("-- About.\n", text:sub(1, file.preamble))
    assert.equal("SELECT 1", text:sub(file.first, file.last))
  end)

  it("has a digest that only its SQL changes", function()
    local digest = scan("MODEL (name a); SELECT 'x', b FROM t").digest
    assert.equal(digest, scan("MODEL (name b);\nSELECT\t'x' , /* c */ b\nFROM t; AUDIT (name c); FROM u").digest)
    assert.not_equal(digest, scan("MODEL (name a); SELECT 'x ', b FROM t").digest)
    assert.not_equal(scan("SELECT a b").digest, scan("SELECT ab").digest)
    assert.not_equal(scan("SELECT 'a'\n'b").digest, scan("SELECT 'a'\n'c").digest)
  end)

  it("tells of variables, Jinja and further statements", function()
    assert.is_true(scan("MODEL (name @{a}.b); SELECT 1").block_has_variables)
    assert.is_true(scan("SELECT @a").has_variables)
    assert.is_nil(scan("SELECT '@a', @@version, a @> b").has_variables)
    assert.is_true(scan("JINJA_QUERY_BEGIN; SELECT {{ it's }} JINJA_END;").has_jinja)
    assert.equal(2, scan("MODEL (name a);; SET x = ';'; SELECT 1;").statements)
  end)

  it("keeps the last of a property that stands twice", function()
    local file = scan("MODEL (a 1,\nA 2)")
    assert.same({ { a = "2" }, { a = 2 } }, { file.properties, file.lines })
  end)

  it("leaves to the engine what only SQLMesh takes for a comment or a space", function()
    local digest = scan("MODEL (name a); SELECT 1").digest
    assert.not_equal(digest, scan("MODEL (name a); SELECT {# b #} 1").digest)
    assert.not_equal(digest, scan("MODEL (name a); SELECT\u{2003}1").digest)
  end)

  it("is refused only if its block cannot be read", function()
    assert.same({ nil, "the MODEL block is never closed", 2 }, { sql.scan("\nMODEL (name a;\nSELECT 1", syntax()) })
    local file = scan("MODEL (name a);\nSELECT 'open")
    assert.same({ "a quote is never closed", 2 }, { file.fault, file.fault_line })
  end)
end)
