-- A caller's mistake is a Lua error. A crash here ends the whole run.
local Sandbox = require("spec.support.sandbox")
local codes = require("vlroute.native.codes")
local dialects = require("vlroute.model.dialects")
local files = require("vlroute.native.files")
local json = require("vlroute.native.json")
local regex = require("vlroute.native.regex")
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local store = require("vlroute.native.store")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.native.yaml")
local yaml_trees = require("vlroute.native.yaml_trees")

local SYNTAX = dialects.get("duckdb").syntax

describe("misusing a native module", function()
  local box = Sandbox.each()

  local function raises(fragment, call, ...)
    local ok, fault = pcall(call, ...)
    assert.is_false(ok)
    assert.matches(fragment, fault, 1, true)
  end

  local function methods_of(object)
    return debug.getmetatable(object).__index
  end

  it("raises for an argument of the wrong type", function()
    for _, module in ipairs({ files, regex, resolver, sql, store, yaml, yaml_trees, { decode = json.decode } }) do
      for _, call in pairs(module) do
        raises("bad argument", call, print, print, print)
      end
    end
    raises("vlroute.dialect expected", sql.scan, "SELECT 1", io.stdout)
    raises("invalid option", resolver.fold, "a", "sideways")
    raises("not a key", resolver.split, "a.b")
    raises("a list of strings", resolver.collisions, { "a", 1 })
    raises("a list of strings", resolver.hash, { {} })
    raises("a list of strings", files.read, { true }, 1)
    raises("no such file", yaml_trees.read, files.read({}, 1), { 1 }, 9, 9)
    raises("zero byte", files.status, "a\0b")
    raises("cannot write a function", json.encode, { print })
    raises("cannot write a boolean key", json.encode, { [true] = 1 })
  end)

  it("survives any mixture of arguments, and objects of one type passed as another", function()
    local cycle = {}
    cycle[1], cycle.only = cycle, cycle
    local function arguments()
      local database = assert(store.open(box.path, "write"))
      local objects = { database, assert(database:begin("write")), yaml.parser("a"), files.read({ box.path }, 9) }
      box:write({ ["a.yml"] = "a: [b]" })
      objects[#objects + 1] = assert(yaml_trees.read(files.read({ box:file("a.yml") }, 9), { 1 }, 9, 9)[1])
      local others = { "", box:file("a"), ("x"):rep(600), -1, math.mininteger, 0 / 0, true, cycle, { "" }, json.null }
      return tables.extend(tables.extend({ SYNTAX, io.stdout }, objects), others), objects
    end

    local values, objects = arguments()
    local calls = { json.encode, json.decode, json.equal, files.read, files.decode, files.list, files.real_path }
    for _, module in ipairs(tables.extend({ codes, regex, resolver, sql, yaml }, tables.map(objects, methods_of))) do
      for _, call in tables.sorted(module) do
        calls[#calls + 1] = call
      end
    end
    objects[1]:close()
    local raised = 0
    for _, call in ipairs(calls) do
      values, objects = arguments()
      for _, first in ipairs(values) do
        for i, second in ipairs(values) do
          raised = raised + (pcall(call, first, second, values[#values + 1 - i]) and 0 or 1)
        end
      end
      objects[1]:close()
    end
    assert.is_true(raised > #calls * #values)
  end)

  it("survives the same in the bindings to libraries, and raises for what is closed", function()
    local duckdb, http = require("vlroute.native.duckdb"), require("vlroute.native.http")
    local guard, system = require("vlroute.native.guard"), require("vlroute.native.system")
    local crypto, postgres = require("vlroute.native.crypto"), require("vlroute.native.postgres")
    box:sql("SELECT 1") -- DuckDB's library is loaded from here on
    local database, pool = assert(duckdb.open({})), assert(http.open({ "libcurl.so.4" }))
    local calls = { database.query, pool.start, pool.abort, guard.run, guard.charge, guard.metered, system.is_terminal }
    tables.extend(calls, { database.query_each, assert(crypto.load({ "libcrypto.so.3" })), crypto.load, http.open })
    local values = { database, pool, SYNTAX, coroutine.running(), "", "a\0b", -1, 0 / 0, true, {}, { 1 }, json.null }
    for _, call in ipairs(calls) do
      for _, first in ipairs(values) do
        for i, second in ipairs(values) do
          pcall(call, first, second, values[#values + 1 - i], 1, second)
        end
      end
    end
    raises("bad argument", postgres.connect, { "libpq.so.5" }, "host=x")
    raises("bad argument", system.sleep, -1)
    database:close()
    pool:close()
    raises("closed", database.query, database, "SELECT 1")
    raises("closed", database.query_each, database, { "SELECT 1" })
    raises("closed", pool.wait, pool, 0)
  end)

  it("raises for a text that a scanner does not have, and outlives the list that it was given", function()
    local scanner, most = sql.scanner(SYNTAX)
    raises("no such text", scanner.take, scanner, 1)
    raises("too many texts", scanner.start, scanner, tables.matches(("x "):rep(most + 1), "x"))
    local texts = { ("SELECT 1 FROM s.t; "):rep(1000), "MODEL (" }
    scanner:start(texts)
    texts[1] = nil
    collectgarbage()
    assert.equal(1000, #scanner:take(1).references)
    assert.is_nil(scanner:take(2))
    raises("a list of strings", scanner.start, scanner, { "SELECT 1", 2 })
    raises("no such text", scanner.take, scanner, 1)
    scanner:start({ "SELECT 1" })
    do
      local _ <close> = scanner
    end
    raises("no such text", scanner.take, scanner, 1)
  end)

  it("raises for a closed store, and for a transaction that has ended", function()
    local database = assert(store.open(box.path, "write"))
    local old = assert(database:begin("write"))
    raises("has a transaction open", database.begin, database)
    raises("has a transaction open", database.grow, database)
    raises("1 to 511 bytes", old.put, old, "", "value")
    assert(old:commit())

    local reading = assert(database:begin())
    for _, name in ipairs({ "get", "scan", "put", "delete", "commit" }) do
      raises("has ended", old[name], old, "key", "value")
    end
    old:abort()
    raises("read-only", reading.put, reading, "key", "value")
    assert.same({ {}, {} }, { reading:scan("") })

    database:close()
    database:close()
    raises("has ended", reading.get, reading, "key")
    raises("is closed", database.begin, database)
    raises("is closed", database.grow, database)
  end)

  it("keeps a store open for as long as its transaction is held", function()
    local writing <close> = assert(assert(store.open(box.path, "write")):begin("write"))
    collectgarbage()
    assert(writing:put("key", "value"))
    assert.is_true(writing:commit())
  end)

  it("raises for a closed parser or batch", function()
    local parser, batch = yaml.parser("a"), files.read({ box.path }, 1)
    raises("no such file in the batch", batch.text, batch, 2)
    do
      local _ <close> = parser
      local _ <close> = batch
    end
    raises("is closed", parser.next, parser)
    raises("no such file in the batch", batch.bytes, batch, 1)
  end)
end)
