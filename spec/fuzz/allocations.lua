-- The scenarios of allocations.c. Each loads a native module, uses all of it, and gives what it saw as text.
local SCRATCH = assert(os.getenv("FUZZ_SCRATCH"), "set FUZZ_SCRATCH")

local MODEL = [[-- A comment.
MODEL (name Größe.t, kind FULL, tags [a, b], owner 'x');
WITH c AS (SELECT 'it''s', $$x$$ FROM a."B c") SELECT * FROM c JOIN d.e.f USING (k), ]] .. ("g.h, "):rep(20) .. "i"

local function native(name)
  return require("vlroute.native." .. name)
end

local function encode(...)
  return native("json").encode({ ... })
end

local function syntax()
  return native("resolver").syntax({ bare_case = "lower", quoted_case = "upper", dollar_quoted_strings = true })
end

local function use_resolver()
  local resolver, long = native("resolver"), ("Größe"):rep(30)
  local by_id = {
    a = { id = "a", built_by = "vlroute", digest = long, edition = 1, parents = { "b", false } },
    b = { catalog = long, name = long, parents = { "a" } },
  }
  local order, cycle = resolver.sort({ by_id.a, by_id.b }, by_id)
  resolver.hash_models(order, by_id)
  resolver.name_views({ by_id.b }, { { suffixed = "catalog", syntax = syntax() } }, long)
  return encode(
    { resolver.split(assert(resolver.parse(('a.%s."%s"'):format(long, long), syntax()))) },
    resolver.fold(long:rep(3), "upper"),
    resolver.key(long, long, long:rep(9), "lower"),
    { resolver.table_name(long, long, "hash") },
    { cycle, resolver.collisions({ by_id.b, by_id.b }, { "lower", "lower" }) },
    resolver.environment(long .. "-1"),
    resolver.hash(long:rep(40), { long, "b" }),
    resolver.collisions({ "a", "b", "a", "b" })
  )
end

local function use_sql()
  local sql = native("sql")
  local nested = ("("):rep(1100)
  return encode(
    assert(sql.scan(MODEL, syntax())),
    assert(sql.references(MODEL, syntax())),
    assert(sql.tokens('a "b""c" @{d}', syntax())),
    assert(sql.scan(nested, syntax())).fault
  )
end

local function use_json()
  local json, wide = native("json"), {}
  for i = 1, 40 do
    wide["key" .. i] = i
  end
  local text = '{"a": [1, 2.5, null, "' .. ("\\u00e9\\n"):rep(40) .. '"], "b": {"c": {}}, "skipped": [1]}'
  return encode(assert(json.decode(text, { only = { a = true, b = true } })), (json.decode(json.encode(wide, 1))))
end

local function use_yaml()
  local parser <close> = native("yaml").parser("a: &x [1, 'two', !!str 3]\nb: *x\nc: |\n  " .. ("long "):rep(30))
  local events = {}
  repeat
    local event, _, anchor, text = parser:next()
    events[#events + 1] = event .. (anchor or "") .. (text or "")
  until event == "end" or event == "error"
  return table.concat(events, " ")
end

local function use_yaml_trees()
  local paths = { "spec/fuzz/seeds/yaml_trees/properties", "missing" }
  local batch <close> = native("files").read(paths, 1 << 20)
  local hash = assert(batch:hash(1))
  local trees = native("yaml_trees").read(batch, { 1, 2 }, 100, 1000, "columns")
  return encode({ trees[1]:node(1) }, { trees[1]:find(0, "models") }, trees[2], hash)
end

local function use_regex()
  local regex = native("regex")
  local matches, reason = regex.matches_start("(de|é)+v_\\w*", "dedeév_one")
  local found = { assert(regex.find("(?P<a>x)|y", "xyx", 0)) }
  return encode(assert(matches, reason), found, select(2, regex.matches_start("(", "")))
end

local function use_files()
  local files = native("files")
  local batch <close> = files.read({ "spec/fuzz/seeds/sql/block", "src/sql/lexer.c", "missing" }, 1 << 20)
  return encode(
    assert(files.list("spec/fuzz/seeds/sql")),
    assert(batch:text(1)),
    assert(batch:bytes(2)),
    batch:digest(),
    assert(files.decode(("a"):rep(5000), "ASCII")),
    assert(files.decode("\255\254" .. ("a\0\r\0\n\0"):rep(50)))
  )
end

local function use_store()
  os.remove(SCRATCH .. "/data.mdb")
  local function write(text)
    local database <close> = assert(native("store").open(SCRATCH, "write"))
    assert(database:grow())
    local writing <close> = assert(database:begin("write"))
    assert(writing:put("a", text))
    assert(writing:put("b", text:rep(3000)))
    assert(writing:delete("b"))
    assert(writing:commit())
  end
  write("first")
  write("second")
  local database <close> = assert(native("store").open(SCRATCH))
  local reading <close> = assert(database:begin())
  return encode(assert(reading:get("a")), assert(reading:scan("")))
end

local function use_system()
  local system, bundle = native("system"), native("bundle")
  return encode(
    system.environment(),
    #system.random_bytes(),
    bundle.list("policies/"),
    bundle.read("policies/checks.lua")
  )
end

local function use_guard()
  local guard = native("guard")
  local outcome, _, result = guard.run(coroutine.create(print), 1000000, 1 << 20, 60, function()
    return guard.metered("gsub", string.gsub)(("ab"):rep(200), "a", "%0%0")
  end)
  return outcome == "done" and result or error(outcome .. " " .. tostring(result))
end

local function use_duckdb()
  local libraries = { os.getenv("VLROUTE_DUCKDB") or "/usr/local/lib/vlroute/libduckdb.so", "libduckdb.so" }
  libraries[3] = (os.getenv("HOME") or "") .. "/.local/lib/vlroute/libduckdb.so"
  local database <close> = assert(native("duckdb").open(libraries))
  return encode(assert(database:query("SELECT repeat('x', 100 + i::INT), NULL FROM range(3) t(i)")))
end

local function use_crypto()
  local read_key = assert(native("crypto").load({ "libcrypto.so.3" }))
  local batch <close> = native("files").read({ SCRATCH .. "/key.pem" }, 1 << 20)
  local key = assert(read_key(assert(batch:text(1))))
  return encode(assert(key:sign("message")), key:fingerprint(), select(2, read_key("no key")))
end

-- These two never reach a server: libcurl refuses the address, and libpq the setting.
local function use_http()
  local pool <close> = assert(native("http").open({ "libcurl.so.4" }))
  pool:start(
    1,
    { method = "POST", url = "http://[", headers = { "A: b" }, body = "x", timeout = 9, connect_timeout = 9 }
  )
  local outcome
  repeat
    outcome = select(2, pool:wait(1))
  until outcome
  return encode(outcome)
end

local function use_postgres()
  return encode(select(2, native("postgres").connect({ "libpq.so.5" }, { no_such_setting = "x" })))
end

return {
  { "resolver", use_resolver },
  { "sql", use_sql },
  { "json", use_json },
  { "yaml", use_yaml },
  { "yaml_trees", use_yaml_trees },
  { "regex", use_regex },
  { "files", use_files },
  { "store", use_store },
  { "system and bundle", use_system },
  { "guard", use_guard },
  { "duckdb", use_duckdb, is_lua_only = true },
  { "crypto", use_crypto, is_lua_only = true },
  { "http", use_http, is_lua_only = true },
  { "postgres", use_postgres, is_lua_only = true },
}
